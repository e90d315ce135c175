//! The vsmem module: CUB's virtual shared memory, over item sizes and launch modes.
//!
//! CUB gives a block algorithm its default policy if the storage fits in shared memory, else a smaller
//! fallback policy if that fits, else the default policy and a **slice** of global memory for each block.

mod cases;
mod model;
mod policy;
mod sizes;
mod trial;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub use model::{Algorithm, Decision};

use crate::backend::cuda::{Build, Feature, Gpu, Image, Launch};
use crate::backend::{Backend, Needs};
use crate::modules::{Checks, Matrix, Module, Sweep, scenario};
use crate::report::{Findings, Label, Reference};
use crate::subject::{Options, Setting, Subject};
use crate::sweep::Progress;
use crate::{Error, Result};

pub const MODULE: Module = Module {
    name: "vsmem",
    about: "CUB's virtual shared memory, over item sizes and launch modes",
    ops: || ["policy", "copy", "sort"].map(String::from).into(),
    formats: Vec::new,
    reads: &[Setting::Sizes, Setting::Flags, Setting::Preprocessor, Setting::Arch, Setting::Launch],
    reads_for_any_subject: &[],
    plan,
};

/// Both sides of each change of regime, and sizes with many items per thread, padded and not.
const COPY_SIZES: &[usize] = &[1, 2, 8, 80, 95, 96, 128, 383, 384, 512];
/// Many items per thread, the last size of the default policy, and the first of each other regime.
const SORT_SIZES: &[usize] = &[8, 191, 192, 757];
/// CUB's decisions do not depend on the card, so they are read for this one unless another is named.
const POLICY_ARCH: &str = "compute_80";

/// What one sweep compiles and checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scenario {
    /// CUB's decisions for a run of item sizes, from this one on.
    Policy(Algorithm, usize),
    /// The algorithm on the GPU, for items of this size.
    Run(Algorithm, usize),
}

fn plan(matrix: &Matrix) -> Result<Vec<Box<dyn Sweep>>> {
    let chosen = matrix.sizes.as_deref().map(sizes::parse).transpose()?;
    let chosen_or = |default: &[usize]| chosen.clone().unwrap_or_else(|| default.iter().copied().collect());
    let every_size: Vec<usize> = (1..=sizes::LARGEST).collect();
    let firsts: BTreeSet<usize> =
        chosen_or(&every_size).iter().map(|&size| *policy::sizes_around(size).start()).collect();

    let mut scenarios = Vec::new();
    for algorithm in Algorithm::ALL {
        scenarios.extend(firsts.iter().map(|&first| (Scenario::Policy(algorithm, first), Launch::Host)));
    }
    for launch in matrix.launches_or(&[Launch::Host, Launch::Device, Launch::Graph]) {
        for (algorithm, default) in [(Algorithm::Copy, COPY_SIZES), (Algorithm::Sort, SORT_SIZES)] {
            scenarios.extend(chosen_or(default).into_iter().map(|size| (Scenario::Run(algorithm, size), launch)));
        }
    }
    // Host and graph launches run the same code, which is compiled once.
    let mut images: HashMap<_, Arc<OnceLock<_>>> = HashMap::new();
    let sweep = |(scenario, launch): (Scenario, Launch)| {
        let mut options = matrix.options(launch).for_subjects(&[&Subject::CUDA]);
        options.compiler.includes.clear();
        let label = Label { source: matrix.source.clone(), ..scenario.label(&options) };
        let image = Arc::clone(images.entry((scenario, launch == Launch::Device)).or_default());
        Box::new(VsmemSweep { label, scenario, options, image }) as _
    };
    Ok(scenarios.into_iter().map(sweep).collect())
}

impl Scenario {
    fn label(self, options: &Options) -> Label {
        let (op, variant, sizes, launch, planned) = match self {
            Self::Policy(algorithm, first) => {
                let sizes = format!("{first}..{}", policy::sizes_around(first).end());
                ("policy".into(), format!("{algorithm}/{sizes}B"), sizes, None, policy::PLANNED)
            }
            Self::Run(algorithm, size) => {
                let planned = cases::planned(algorithm, size, options.gpu.launch);
                (algorithm.to_string(), format!("{size}B"), size.to_string(), Some(options.gpu.launch), planned)
            }
        };
        // The options name the launch mode only if it is not `host`, which here would mean all three.
        let more = [format!("--sizes={sizes}")]
            .into_iter()
            .chain((launch == Some(Launch::Host)).then(|| "--launch=host".into()));
        let label = Label {
            module: MODULE.name.into(),
            op,
            variant,
            reference: Reference::Model,
            launch: launch.map(|launch| launch.to_string()).unwrap_or_default(),
            planned,
            ..Label::default()
        };
        scenario::label(label, &Subject::CUDA, options, more)
    }

    /// The source and options of its code.
    pub fn build(self, options: &Options) -> Result<Build> {
        let (Self::Policy(algorithm, size) | Self::Run(algorithm, size)) = self;
        let (source, arch) = match self {
            Self::Policy(..) => (
                include_str!("../../../kernels/vsmem/policy.cu"),
                options.gpu.arch.as_deref().unwrap_or(POLICY_ARCH).replace("sm_", "compute_"),
            ),
            Self::Run(..) => {
                (include_str!("../../../kernels/vsmem/tiles.cu"), Gpu::arch_or_own(options.gpu.arch.as_deref())?)
            }
        };
        Ok(Build {
            name: self.label(options).sweep,
            source: source.into(),
            headers: vec![("ulpsweep/agents.cuh".into(), include_str!("../../../kernels/vsmem/agents.cuh").into())],
            options: vec![
                format!("-DULPSWEEP_AGENT={algorithm:?}"),
                format!("-DULPSWEEP_SIZE={size}"),
                format!("-DULPSWEEP_SIZES={}", policy::SIZES_PER_SWEEP),
            ],
            flags: options.compiler.arguments(),
            arch,
            launch: options.gpu.launch,
            link_arch: None,
            built_in: true,
            features: vec![Feature::VirtualSharedMemory],
        })
    }

    /// Makes its checks of `image`, which is its build, compiled.
    pub fn check(self, image: &Image) -> Result<Findings> {
        let mut options = Options::default();
        options.gpu.launch = image.launch;
        let mut checks = Checks::new(&self.label(&options));
        match self {
            Self::Policy(algorithm, first) => policy::check(algorithm, first, &image.code, &mut checks)?,
            Self::Run(algorithm, size) => cases::check(algorithm, size, image, &mut checks)?,
        }
        Ok(checks.finish())
    }
}

struct VsmemSweep {
    label: Label,
    scenario: Scenario,
    options: Options,
    image: Arc<OnceLock<Result<Image>>>,
}

impl VsmemSweep {
    fn image(&self) -> Result<&Image> {
        let compile = || self.scenario.build(&self.options)?.compile_cached();
        self.image.get_or_init(compile).as_ref().map_err(Error::clone)
    }
}

impl Sweep for VsmemSweep {
    fn label(&self) -> &Label {
        &self.label
    }

    fn needs(&self) -> Needs {
        if matches!(self.scenario, Scenario::Policy(..)) { Needs::Toolkit } else { Needs::Gpu }
    }

    fn builds(&self, _backend: &'static Backend) -> Result<Vec<Build>> {
        Ok(vec![self.scenario.build(&self.options)?])
    }

    fn prepare(&self, _backend: &'static Backend) -> Result<String> {
        scenario::hash_with_cccl(self.image()?.hash(), &self.options.compiler.arguments())
    }

    fn run(&self, _backend: &'static Backend, _: Range<u64>, _: Progress) -> Result<Findings> {
        self.scenario.check(&Image { launch: self.options.gpu.launch, ..self.image()?.clone() })
    }
}
