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
use std::sync::Arc;

pub use model::{Algorithm, Decision};

use crate::Result;
use crate::backend::cuda::{Build, Cuda, Feature, Image, Recipe, Unit};
use crate::backend::{Backend, DeviceCode, Launch, Needs};
use crate::modules::{Checks, Matrix, Module, Sweep, scenario};
use crate::report::{Findings, Label, Reference};
use crate::subject::{OptionGroup, Options, Subject};
use crate::sweep::Progress;

pub const MODULE: Module = Module {
    name: "vsmem",
    about: "CUB's virtual shared memory, over item sizes and launch modes",
    ops: || ["policy", "copy", "sort"].map(String::from).into(),
    formats: Vec::new,
    reads: &[OptionGroup::Sizes, OptionGroup::Flags, OptionGroup::Preprocessor, OptionGroup::Arch, OptionGroup::Launch],
    reads_for_any_subject: &[],
    is_implied: |_| false,
    plan,
    diagnose: |_, _| String::new(),
    evaluator: None,
};

/// Both sides of each change of regime, and sizes with many items per thread, padded and not.
const COPY_SIZES: &[usize] = &[1, 2, 8, 80, 95, 96, 128, 383, 384, 512];
/// Many items per thread, the last size of the default policy, and the first of each other regime.
const SORT_SIZES: &[usize] = &[8, 191, 192, 757];
/// CUB's decisions do not depend on the GPU, so they are read for this one unless another is named.
const POLICY_ARCH: &str = "compute_80";

/// What one sweep compiles and checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Experiment {
    /// CUB's decisions for a run of item sizes, from this one on.
    Policy(Algorithm, usize),
    /// The algorithm on the GPU, for items of this size.
    Tiles(Algorithm, usize),
}

fn plan(matrix: &Matrix) -> Result<Vec<Box<dyn Sweep>>> {
    let chosen = matrix.sizes.as_deref().map(sizes::parse).transpose()?;
    let chosen_or = |default: &[usize]| chosen.clone().unwrap_or_else(|| default.iter().copied().collect());
    let every_size: Vec<usize> = (1..=sizes::LARGEST).collect();
    let firsts: BTreeSet<usize> =
        chosen_or(&every_size).iter().map(|&size| *policy::sizes_around(size).start()).collect();

    let mut experiments = Vec::new();
    for algorithm in Algorithm::ALL {
        experiments.extend(firsts.iter().map(|&first| (Experiment::Policy(algorithm, first), Launch::Host)));
    }
    for launch in matrix.launches_or(&[Launch::Host, Launch::Device, Launch::Graph]) {
        for (algorithm, default) in [(Algorithm::Copy, COPY_SIZES), (Algorithm::Sort, SORT_SIZES)] {
            experiments.extend(chosen_or(default).into_iter().map(|size| (Experiment::Tiles(algorithm, size), launch)));
        }
    }
    // Host and graph launches run the same code, which is compiled once.
    let mut units = HashMap::new();
    let sweep = |(experiment, launch): (Experiment, Launch)| {
        let mut options = matrix.options(launch).for_subjects(&[&Subject::CUDA]);
        options.compiler.includes.clear();
        let label = Label { source: matrix.source.clone(), ..experiment.label(&options) };
        let key = (experiment, launch == Launch::Device);
        let unit = units.entry(key).or_insert_with(|| Unit::new(ExperimentCode { experiment, options }));
        Box::new(VsmemSweep { label, experiment, launch, unit: Arc::clone(unit) }) as _
    };
    Ok(experiments.into_iter().map(sweep).collect())
}

impl Experiment {
    fn label(self, options: &Options) -> Label {
        let mut label = Label { module: MODULE.name.into(), reference: Reference::Model, ..Label::default() };
        let mut more = Vec::new();
        match self {
            Self::Policy(algorithm, first) => {
                let sizes = format!("{first}..{}", policy::sizes_around(first).end());
                label.op = "policy".into();
                label.variant = format!("{algorithm}/{sizes}B");
                label.planned = policy::PLANNED;
                more.push(format!("--sizes={sizes}"));
            }
            Self::Tiles(algorithm, size) => {
                let launch = options.gpu.launch;
                label.op = algorithm.to_string();
                label.variant = format!("{size}B");
                label.launch = launch.to_string();
                label.planned = cases::planned(algorithm, size, launch);
                more.push(format!("--sizes={size}"));
                // The options name the launch mode only if it is not `host`, and to name none would mean all three.
                if launch == Launch::Host {
                    more.push("--launch=host".into());
                }
            }
        }
        scenario::label(label, &Subject::CUDA, options, more)
    }

    /// The source and options of its code.
    pub fn build(self, cuda: &'static Cuda, options: &Options) -> Result<Build> {
        let (Self::Policy(algorithm, size) | Self::Tiles(algorithm, size)) = self;
        let source = match self {
            Self::Policy(..) => include_str!("../../../kernels/vsmem/policy.cu"),
            Self::Tiles(..) => include_str!("../../../kernels/vsmem/tiles.cu"),
        };
        let chosen_arch = options.gpu.arch.as_deref();
        let arch = match self {
            Self::Policy(..) => chosen_arch.unwrap_or(POLICY_ARCH).replace("sm_", "compute_"),
            Self::Tiles(..) => cuda.arch_or_own(chosen_arch)?,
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
    pub fn check(self, cuda: &'static Cuda, image: &Image) -> Result<Findings> {
        let mut options = Options::default();
        options.gpu.launch = image.launch();
        let mut checks = Checks::new(&self.label(&options));
        match self {
            Self::Policy(algorithm, first) => policy::check(algorithm, first, image.code(), &mut checks)?,
            Self::Tiles(algorithm, size) => cases::check(cuda, algorithm, size, image, &mut checks)?,
        }
        Ok(checks.finish())
    }
}

/// An experiment, with the options that it is compiled under.
struct ExperimentCode {
    experiment: Experiment,
    options: Options,
}

impl Recipe for ExperimentCode {
    fn build(&self, cuda: &'static Cuda) -> Result<Build> {
        self.experiment.build(cuda, &self.options)
    }
}

struct VsmemSweep {
    label: Label,
    experiment: Experiment,
    /// The unit may have been planned for the other of the host and graph modes.
    launch: Launch,
    unit: Arc<Unit<ExperimentCode>>,
}

impl Sweep for VsmemSweep {
    fn label(&self) -> &Label {
        &self.label
    }

    fn needs(&self) -> Needs {
        if matches!(self.experiment, Experiment::Policy(..)) { Needs::CUDA_TOOLKIT } else { Needs::CUDA_GPU }
    }

    fn builds(&self, backend: &'static Backend) -> Result<Vec<DeviceCode>> {
        Ok(vec![DeviceCode::Cuda(Build { launch: self.launch, ..self.unit.recipe.build(&backend.cuda)? })])
    }

    fn prepare(&self, backend: &'static Backend) -> Result<String> {
        let hash = self.unit.image(&backend.cuda)?.hash();
        backend.cuda.hash_with_cccl(hash, &self.unit.recipe.options.compiler.arguments())
    }

    fn run(&self, backend: &'static Backend, _: Range<u64>, _: Progress) -> Result<Findings> {
        let image = self.unit.image(&backend.cuda)?.for_launch(self.launch);
        self.experiment.check(&backend.cuda, &image)
    }
}
