//! The kernels of the atomics module. Many sweeps share a translation unit, in which each has a kernel.

use std::sync::Arc;

use crate::backend::cuda::{Build, Cuda, Feature, Kernel, Program, Recipe, Unit};
use crate::modules::scenario;
use crate::subject::{GpuOptions, Options};
use crate::{Error, Result};

pub const HEADERS: [(&str, &str); 3] = [
    scenario::BITS_HEADER,
    ("ulpsweep/contention.cuh", include_str!("../../../kernels/atomics/contention.cuh")),
    ("ulpsweep/values.cuh", include_str!("../../../kernels/atomics/values.cuh")),
];

/// The code that holds a sweep's kernel. It is a [`Part`] of ours, or is built around the user's atomic.
pub trait Code: Send + Sync {
    /// The build that is tried first.
    fn build(&self, cuda: &'static Cuda) -> Result<Build>;

    /// Compiles and loads the code, and gives its hash.
    fn prepare(&self, cuda: &'static Cuda) -> Result<String>;

    fn kernel(&self, cuda: &'static Cuda, name: &str) -> Result<Kernel>;
}

/// The options that make each constant a macro whose name begins with `ULPSWEEP_`.
pub fn definitions(constants: &[(&str, u64)]) -> Vec<String> {
    constants.iter().map(|(name, value)| format!("-DULPSWEEP_{name}={value}")).collect()
}

/// An optional sweep would skip `Unavailable`, but here the GPU is present and something is broken.
pub fn unfit(cause: Error) -> Error {
    Error::Unfinished(format!("this GPU cannot run the compiled kernel: {cause}"))
}

/// A file of `kernels/atomics/`, and what it needs for any of its kernels.
#[derive(Clone)]
pub struct SourceFile {
    pub name: &'static str,
    pub text: &'static str,
    /// Each becomes a macro whose name begins with `ULPSWEEP_`.
    pub constants: Vec<(&'static str, u64)>,
    pub features: Vec<Feature>,
}

/// One use of a source file's `SCENARIO` macro, which defines one kernel.
#[derive(Clone)]
pub struct Instance {
    pub arguments: String,
    /// What the kernel needs beyond the rest of its file. Where that is missing, the kernel is left out.
    pub features: Vec<Feature>,
}

/// The kernels of one translation unit, and the user's options for them.
pub struct KernelSet {
    file: SourceFile,
    instances: Vec<Instance>,
    flags: Vec<String>,
    gpu: GpuOptions,
}

impl KernelSet {
    pub fn new(file: SourceFile, instances: Vec<Instance>, options: &Options) -> Self {
        Self { file, instances, flags: options.compiler.arguments(), gpu: options.gpu.clone() }
    }

    /// A set of this one kernel. Where the kernel's features are missing, the whole set fails and says why.
    fn only(&self, instance: &Instance) -> Self {
        let mut file = self.file.clone();
        file.features.extend(&instance.features);
        let instances = vec![Instance { arguments: instance.arguments.clone(), features: Vec::new() }];
        Self { file, instances, flags: self.flags.clone(), gpu: self.gpu.clone() }
    }

    fn can_hold(&self, cuda: &'static Cuda, instance: &Instance) -> bool {
        let Ok(arch) = cuda.arch_or_own(self.gpu.arch.as_deref()) else { return false };
        cuda.check_features(&instance.features, &self.flags, Some(&arch)).is_ok()
    }
}

impl Recipe for KernelSet {
    fn build(&self, cuda: &'static Cuda) -> Result<Build> {
        let arch = cuda.arch_or_own(self.gpu.arch.as_deref())?;
        let held = self.instances.iter().filter(|instance| self.can_hold(cuda, instance));
        let list = held.map(|instance| format!("SCENARIO({})\n", instance.arguments)).collect();
        let mut headers: Vec<(String, String)> = HEADERS.map(|(name, text)| (name.into(), text.into())).into();
        headers.push(("ulpsweep/scenarios.h".into(), list));
        Ok(Build {
            name: format!("the atomics module's {}", self.file.name),
            source: self.file.text.into(),
            headers,
            options: definitions(&self.file.constants),
            flags: self.flags.clone(),
            arch,
            launch: self.gpu.launch,
            link_arch: None,
            built_in: true,
            features: self.file.features.clone(),
        })
    }
}

impl Unit<KernelSet> {
    /// Compiles and loads the unit, and gives a hash of its code.
    pub fn prepare(&self, cuda: &'static Cuda) -> Result<String> {
        self.loaded(cuda)?;
        let hash = self.image(cuda)?.hash();
        if self.recipe.file.features.contains(&Feature::Libcudacxx) {
            return cuda.hash_with_cccl(hash, &self.recipe.flags);
        }
        Ok(hash)
    }

    pub fn kernel(&self, cuda: &'static Cuda, name: &str) -> Result<Kernel> {
        self.loaded(cuda)?.kernel(name)
    }

    fn loaded(&self, cuda: &'static Cuda) -> Result<&Program> {
        // A failure to compile, or to open the GPU, keeps its own kind and message.
        self.image(cuda)?;
        cuda.gpu()?;
        self.program(cuda).map_err(unfit)
    }
}

/// One kernel of a shared unit. It is compiled alone if the unit does not compile, which may be another's fault.
pub struct Part {
    instance: Instance,
    shared: Arc<Unit<KernelSet>>,
    alone: Arc<Unit<KernelSet>>,
}

impl Part {
    pub fn new(shared: &Arc<Unit<KernelSet>>, instance: Instance) -> Self {
        Self { alone: Unit::new(shared.recipe.only(&instance)), shared: shared.clone(), instance }
    }

    /// The unit that holds the kernel, or that says why nothing can.
    pub fn unit(&self, cuda: &'static Cuda) -> &Unit<KernelSet> {
        let planned = self.planned(cuda);
        if matches!(planned.image(cuda), Err(Error::Unfinished(_))) { &self.alone } else { planned }
    }

    fn planned(&self, cuda: &'static Cuda) -> &Unit<KernelSet> {
        if self.shared.recipe.can_hold(cuda, &self.instance) { &self.shared } else { &self.alone }
    }
}

impl Code for Part {
    fn build(&self, cuda: &'static Cuda) -> Result<Build> {
        self.planned(cuda).recipe.build(cuda)
    }

    fn prepare(&self, cuda: &'static Cuda) -> Result<String> {
        self.unit(cuda).prepare(cuda)
    }

    fn kernel(&self, cuda: &'static Cuda, name: &str) -> Result<Kernel> {
        self.unit(cuda).kernel(cuda, name)
    }
}
