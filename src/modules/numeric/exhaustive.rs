//! The sweep of all 2^48 inputs of fma.

use std::ops::Range;

use super::sweep::NumericSweep;
use crate::backend::cuda::Build;
use crate::backend::{Backend, DeviceCode, Launch, Lazy, Needs};
use crate::gpu_judge::{FusedFma, Plan};
use crate::modules::Sweep;
use crate::reference::Function;
use crate::report::{Findings, JudgedOn, Label};
use crate::subject::cuda::KernelSource;
use crate::sweep::{Domain, Evaluation, InputRange, PerSubject, Progress};
use crate::{Error, Result, hash};

/// A tile is one `a`, with every `b` and `c`.
const TILE: u64 = 1 << 32;

pub fn domain(function: Function, range: Option<&InputRange>) -> Result<Domain> {
    let domain = Domain::whole(function.op.name, function.numbering(), range, TILE)?;
    match domain.axis(2).first() == Some(&(0..function.format.patterns())) {
        true => Ok(domain),
        false => Err(Error::Usage("with --exhaustive, the range may limit a and b but not c, as in a=1..2".into())),
    }
}

pub struct ExhaustiveFma {
    /// The same subject as an ordinary sweep, which the CPU judges.
    plain: NumericSweep,
    gpu_judge: Plan,
    screen: Lazy<Screen>,
    checked: Lazy<()>,
}

struct Screen {
    fused: FusedFma,
    reference: KernelSource,
}

impl ExhaustiveFma {
    pub fn new(plain: NumericSweep, gpu_judge: Plan) -> Self {
        Self { plain, gpu_judge, screen: Lazy::default(), checked: Lazy::default() }
    }

    fn screen_build(&self, backend: &'static Backend) -> Result<Build> {
        let missing = || Error::Usage("--exhaustive needs a CUDA subject that is an expression, such as --cuda".into());
        let DeviceCode::Cuda(subject) = self.plain.builds(backend)?.pop().ok_or_else(missing)?;
        Ok(FusedFma::build(subject))
    }

    fn screen(&self, backend: &'static Backend) -> Result<&Screen> {
        self.screen.get(|| {
            let cuda = &backend.cuda;
            let image = cuda.compile(&self.screen_build(backend)?)?;
            let fused = FusedFma::of(&cuda.gpu()?.load(&image)?)?;
            // The reference is not under test, so a graph need not replay it.
            let image = if image.launch() == Launch::Graph { image.for_launch(Launch::Host) } else { image };
            let reference = KernelSource {
                cuda,
                kernel: cuda.gpu()?.load(&image)?.kernel(FusedFma::REFERENCE)?,
                lanes: self.gpu_judge.lanes,
                width: self.plain.judge.function.width(),
                code_hash: image.hash(),
            };
            Ok(Screen { fused, reference })
        })
    }
}

impl Sweep for ExhaustiveFma {
    fn label(&self) -> &Label {
        &self.plain.label
    }

    fn needs(&self) -> Needs {
        Needs::CUDA_GPU
    }

    fn prepare(&self, backend: &'static Backend) -> Result<String> {
        let of_subject = self.plain.prepare(backend)?;
        let reference = &self.screen(backend)?.reference;
        self.gpu_judge.open(&backend.cuda, PerSubject::alone(reference))?;
        Ok(hash::of([&of_subject, &reference.code_hash]))
    }

    fn run(&self, backend: &'static Backend, tiles: Range<u64>, progress: Progress) -> Result<Findings> {
        let Screen { fused, reference } = self.screen(backend)?;
        let gpu_judge = self.gpu_judge.open(&backend.cuda, PerSubject::alone(reference))?;
        let engine = self.plain.engine(backend)?;
        self.checked.get(|| fused.check(gpu_judge, engine.judge.function, reference))?;
        Ok(Findings { judged_on: JudgedOn::Gpu, ..fused.run(gpu_judge, &engine, tiles, progress)?.into() })
    }

    fn evaluate(&self, backend: &'static Backend, operands: &[u64]) -> Result<Evaluation> {
        self.plain.evaluate(backend, operands)
    }

    fn builds(&self, backend: &'static Backend) -> Result<Vec<DeviceCode>> {
        let own = [self.screen_build(backend)?, self.gpu_judge.build(&backend.cuda)?].map(DeviceCode::Cuda);
        Ok(self.plain.builds(backend)?.into_iter().chain(own).collect())
    }
}
