//! `--python`: a callable on arrays. Its side is `src/python/ulpsweep/_runner.py`, and `docs/python.md` has the contract.

mod blocks;
mod narrow;
mod options;
mod resident;
mod shaped;
mod source;

use blocks::PythonBlocks;
pub use options::PythonOptions;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use shaped::PythonShaped;
use source::PythonSource;

use super::blocks::{BlockFunction, BlockSubject};
use super::{Kind, OpenedShaped, Opening, OptionGroup, Options, Usage};
use crate::backend::host::Home;
use crate::gpu_judge::{Residence, Resident};
use crate::reference::{F64_ROTATION, Numbering, Parameter, ShapedFunction, Variable, Width};
use crate::sweep::Source;
use crate::sweep::arrays::{Huge, LaidOut, Layout, LayoutSets, View};
use crate::{Error, Result, hash};

/// A block is a whole tile, so that Python's cost for each call is small beside the work.
const BLOCK_LEN: u64 = 1 << 20;
/// A JAX array has no offset, and a call costs ten times as much.
const JAX_LAYOUTS: LayoutSets = LayoutSets {
    default: "reversed,1021,31,shuffled",
    sampled: "reversed,1021,31-sampled,shuffled",
    added_by_all: &[],
};

pub struct Python;

/// `MODULE:FUNCTION` or `FILE.py:FUNCTION`.
struct Argument<'a> {
    module: &'a str,
    function: &'a str,
}

impl<'a> Argument<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let usage = || Error::Usage(format!("`{text}` is not MODULE:FUNCTION or FILE.py:FUNCTION"));
        let (module, function) = text.rsplit_once(':').ok_or_else(usage)?;
        Ok(Self { module, function })
    }

    fn file(&self) -> Option<&'a str> {
        Some(self.module).filter(|module| module.ends_with(".py"))
    }

    /// The file, or the top-level package, whose interpreter it runs in.
    fn home(&self) -> &'a str {
        self.file().unwrap_or_else(|| self.module.split('.').next().unwrap_or_default())
    }
}

/// What the runner answers when it has found the callable.
#[derive(Deserialize)]
struct Opened {
    framework: String,
    /// Versions, and hashes of source files. There are none for a callable that has no file.
    code: Vec<String>,
    /// See [`Source::versions`].
    versions: Vec<String>,
    /// The memory of the GPU that its arrays are on, if PyTorch has them there.
    gpu_bytes: usize,
    /// Whether its framework differentiates it, which takes many more arrays than its operands.
    is_differentiated: bool,
    /// The parameters that it has no keyword for.
    unread_parameters: Vec<String>,
}

impl Kind for Python {
    fn usage(&self) -> Usage {
        let about = "A Python callable: MODULE:FUNCTION or FILE.py:FUNCTION";
        Usage { name: "python", argument: Some("MODULE:FUNCTION"), about }
    }

    fn check(&self, argument: &str) -> Result<()> {
        Argument::parse(argument).map(drop)
    }

    fn file<'a>(&self, argument: &'a str) -> Option<&'a str> {
        Argument::parse(argument).ok()?.file()
    }

    fn reads(&self, _: &str) -> &'static [OptionGroup] {
        &[OptionGroup::Python, OptionGroup::Layouts]
    }

    fn open(&self, opening: Opening) -> Result<Box<dyn Source>> {
        Ok(Box::new(Self::load(opening)?))
    }

    fn takes_any_signature(&self) -> bool {
        true
    }

    fn takes_blocks(&self) -> bool {
        true
    }

    fn open_blocks(&self, opening: Opening<&BlockFunction>) -> Result<Box<dyn BlockSubject>> {
        Ok(Box::new(PythonBlocks::open(opening)?))
    }

    fn takes_shapes(&self, _: &str) -> bool {
        true
    }

    fn open_shaped(&self, opening: Opening<&ShapedFunction>) -> Result<OpenedShaped> {
        let subject = Box::new(PythonShaped::open(opening)?);
        Ok(if opening.options.python.is_on_a_gpu() {
            OpenedShaped::OnGpu(subject)
        } else {
            OpenedShaped::OnHost(subject)
        })
    }

    fn residence(&self, options: &Options) -> Residence {
        match (options.python.is_on_a_gpu(), options.python.takes_grids()) {
            (false, _) => Residence::Host,
            (true, false) => Residence::Unreachable("the GPU takes only a --shape that is a power of two"),
            (true, true) => Residence::Gpu { lanes: 1 },
        }
    }

    fn open_resident(&self, opening: Opening) -> Result<Box<dyn Resident>> {
        Ok(Box::new(Self::load(opening)?))
    }
}

impl Python {
    fn load(opening: Opening) -> Result<LaidOut<PythonSource>> {
        let Opening { function, options, .. } = opening;
        // A mistake in the list is told before the subject is imported, which is slow.
        LayoutSets::CONTIGUOUS.choose(options.layouts.as_deref())?;
        let subject = Self::find(opening, function.numbering(), function.op.differentiated_by())?;
        let subject = PythonSource { is_formula: function.op.formula().is_some(), ..subject };
        let row_length = options.python.shape.unwrap_or(1) as usize;
        let huge = function.signature().is_simple().then(|| Huge::of(function, row_length));
        let layouts = layouts(options, &subject, huge)?;
        Ok(LaidOut::new(Box::new(subject), function, layouts, row_length))
    }

    /// Has the runner import the callable. `gradient` is the place of the operand that it is differentiated by.
    fn find<F>(opening: Opening<F>, numbering: Numbering, gradient: Option<usize>) -> Result<PythonSource> {
        let Opening { argument, options, backend, .. } = opening;
        let argument = Argument::parse(argument)?;
        options.python.check()?;
        let Numbering { signature, fit } = numbering;
        let width = Width::of(signature.result);
        let block_len = numbering.inputs().min(BLOCK_LEN) as usize;
        let spec = json!({
            "module": argument.module,
            "name": argument.function,
            "framework": options.python.framework,
            "device": options.python.device_on(backend.cuda.ordinal()),
            "numbering": {
                "arity": signature.arity,
                "code_bits": numbering.code_bits().next_multiple_of(8),
                "rotation": if signature.operand.bits == 64 { F64_ROTATION } else { 0 },
                "windows": numbering.has_sampled_operands().then_some(fit.windows),
                "scatter": fit.scatter,
            },
            "operand_dtype": signature.operand.names.dtype,
            "operands": signature.operands().map(described).collect::<Vec<_>>(),
            "results": signature.results().into_iter().map(described).collect::<Vec<_>>(),
            "cell_bytes": width.bytes(),
            "block_len": block_len,
            "gradient": gradient,
            "row_length": options.python.shape,
            "parameters": options.parameters.iter().map(keyword).collect::<Map<_, _>>(),
        });
        let spec = spec.to_string();
        let home = Home { name: argument.home().into(), project: options.python.import_from.clone() };
        let reply = backend.host.ask_to_import(&home, &json!({"spec": spec}))?;
        let Opened { framework, code, versions, gpu_bytes, is_differentiated, unread_parameters } =
            serde_json::from_value(reply).map_err(std::io::Error::other)?;

        Ok(PythonSource {
            host: &backend.host,
            home,
            spec,
            numbering,
            block_len,
            width,
            code_hash: if code.is_empty() { String::new() } else { hash::of(code) },
            options: options.python.clone(),
            is_on_runs_gpu: options.python.is_on_gpu(backend.cuda.ordinal()),
            is_formula: false,
            framework,
            versions,
            gpu_bytes,
            is_differentiated,
            unread_parameters,
            last_tiles: Default::default(),
        })
    }
}

fn described(Variable { name, format }: Variable) -> Value {
    json!({"name": name, "dtype": format.names.dtype})
}

fn keyword(Parameter { name, value, is_integer }: &Parameter) -> (String, Value) {
    (name.clone(), if *is_integer { json!(*value as i32) } else { json!(f64::from(*value)) })
}

/// `huge` is `None` if the signature cannot take that layout.
fn layouts(options: &Options, subject: &PythonSource, huge: Option<Huge>) -> Result<Vec<Layout>> {
    let is_jax = subject.framework == "jax";
    let has_rows = options.python.shape.is_some();
    let mut added_by_all = vec!["strided"];
    added_by_all.extend(has_rows.then_some("transposed"));
    added_by_all.extend(
        (huge.is_some_and(|huge| huge.fits(subject.gpu_bytes)) && !subject.is_differentiated).then_some("huge"),
    );
    let sets = if is_jax { JAX_LAYOUTS } else { LayoutSets { added_by_all: &added_by_all, ..LayoutSets::CONTIGUOUS } };
    let layouts = sets.choose(options.layouts.as_deref())?;
    if huge.is_none() {
        Huge::refuse_among(&layouts)?;
    }
    let refusal = match () {
        _ if is_jax && !layouts.iter().all(Layout::is_plain) => {
            "a JAX array cannot start at an offset or have a stride; leave those, `transposed` and `ragged` out of --layouts"
        }
        _ if is_jax && layouts.iter().any(Layout::is_huge) => "the layout `huge` needs PyTorch's or NumPy's arrays",
        _ if subject.is_differentiated && layouts.iter().any(Layout::is_huge) => {
            "the layout `huge` has no room for a backward pass; give the backward kernel itself, and have it write to `out`"
        }
        _ if !has_rows && layouts.iter().any(|layout| layout.view == View::Transposed) => {
            "the layout `transposed` needs arrays of two dimensions; give the length of a row with --shape"
        }
        _ => return Ok(layouts),
    };
    Err(Error::Usage(refusal.into()))
}
