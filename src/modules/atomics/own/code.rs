//! Fits the user's atomic into `kernels/atomics/own.cu`. It is compiled afresh in each run, once for both of its sweeps.

use super::Form;
use crate::Result;
use crate::backend::Lazy;
use crate::backend::cuda::{Build, Cuda, Kernel, Program};
use crate::modules::atomics::contention::{self, NO_OLD_VALUE};
use crate::modules::atomics::kernels::{Code, HEADERS, definitions, unfit};
use crate::modules::atomics::values;
use crate::reference::Function;
use crate::subject::cuda::users_code;
use crate::subject::{Options, Subject};
use crate::sweep::{Domain, InputRange};

pub struct OwnCode {
    subject: Subject,
    form: Form,
    domain: Domain,
    options: Options,
    loaded: Lazy<Loaded>,
}

struct Loaded {
    program: Program,
    hash: String,
}

impl OwnCode {
    pub fn new(
        subject: &Subject,
        form: Form,
        function: Function,
        range: Option<&InputRange>,
        options: &Options,
    ) -> Result<Self> {
        let domain = Domain::new(function, range)?;
        Ok(Self { subject: subject.clone(), form, domain, options: options.clone(), loaded: Lazy::default() })
    }

    /// The text of `own_constants.h`. The range is compiled in, so that the other lane of a packed atomic keeps to it
    /// whoever judges.
    fn constants(&self) -> String {
        let holds = |operand: usize, name: &str| {
            let runs = self.domain.axis(operand).iter();
            runs.map(|run| format!("{name} - {}u < {}u || ", run.start, run.end - run.start)).collect::<String>()
                + "false"
        };
        [
            format!("#define ULPSWEEP_FORMAT {}", values::type_name(self.domain.numbering().signature.operand)),
            format!("#define ULPSWEEP_NANS {}", self.form.meaning.nans),
            format!("#define ULPSWEEP_PACKED {}", self.form.lanes - 1),
            format!("constexpr unsigned LANES = {};", self.form.lanes),
            format!("constexpr Bits NO_OLD_VALUE = {NO_OLD_VALUE};"),
            format!(
                "__device__ bool in_range(unsigned a, unsigned b) {{ return ({}) && ({}); }}\n",
                holds(0, "a"),
                holds(1, "b")
            ),
        ]
        .join("\n")
    }

    fn advice(&self) -> String {
        let names = self.domain.numbering().signature.operand.names;
        let (operand, other) = match self.form.lanes {
            1 => (names.c_type, format!("For an atomic on two lanes, give --op packed_{}", self.form.meaning.name)),
            _ => (names.c_pair, format!("For an atomic on one lane, give --op {}", self.form.meaning.name)),
        };
        format!("Here `p` points to a {operand}, and `b` is one; --format chooses the type. {other}.")
    }

    fn loaded(&self, cuda: &'static Cuda) -> Result<&Loaded> {
        self.loaded.get(|| {
            let image = cuda.compile(&self.build(cuda)?).map_err(|error| error.with_advice(&self.advice()))?;
            Ok(Loaded { program: cuda.gpu()?.load(&image).map_err(unfit)?, hash: image.hash() })
        })
    }
}

impl Code for OwnCode {
    fn build(&self, cuda: &'static Cuda) -> Result<Build> {
        let Options { compiler, gpu, .. } = &self.options;
        let expression = self.subject.atomic().expect("the subject is an atomic");
        let own = [
            ("ulpsweep/own_constants.h", self.constants()),
            ("ulpsweep/subject_includes.h", users_code::include_lines(compiler)?),
            ("ulpsweep/subject_expression.h", users_code::returning(expression)),
        ];
        let headers = HEADERS.map(|(name, text)| (name, text.to_owned())).into_iter().chain(own);
        Ok(users_code::with_standard_headers(Build {
            name: format!("{} in {}", self.subject.name(), self.domain.numbering().signature.operand.name),
            source: include_str!("../../../../kernels/atomics/own.cu").into(),
            headers: headers.map(|(name, text)| (name.into(), text)).collect(),
            options: definitions(&[&values::CONSTANTS[..], &contention::CONSTANTS].concat()),
            flags: compiler.arguments(),
            arch: cuda.arch_or_specific(gpu.arch.as_deref())?,
            launch: gpu.launch,
            ..Build::default()
        }))
    }

    fn prepare(&self, cuda: &'static Cuda) -> Result<String> {
        Ok(self.loaded(cuda)?.hash.clone())
    }

    fn kernel(&self, cuda: &'static Cuda, name: &str) -> Result<Kernel> {
        self.loaded(cuda)?.program.kernel(name)
    }
}
