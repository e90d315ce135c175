//! Everything that touches CUDA. The driver, NVRTC and the headers are all found at run time.
//!
//! - To compile, fill in a [`Build`] and give it to [`Cuda::compile`]. That needs the [`Toolkit`] and no GPU.
//! - To run, take the [`Gpu`], load the [`Image`], and [`Stream::submit`] work in one of the [`Launch`] modes.
//! - A whole file, with its host code, is an [`NvccBuild`].
//! - Sweeps that share their code share a [`Unit`], which compiles and loads it once.

mod children;
mod chosen;
mod compile;
mod device;
mod doctor;
mod driver_api;
mod feature;
mod install;
mod link;
mod memory;
mod nvcc;
mod nvrtc;
mod search;
mod stream;
mod toolkit;
mod unit;
mod version;

use std::ffi::CString;
use std::path::PathBuf;

pub use children::Compiler;
use children::CompilerPool;
use chosen::ChosenGpu;
pub use compile::{Build, Image};
pub use cudarc::driver::sys::CUdevice_attribute as Attribute;
pub use device::{Gpu, Kernel, Program};
use driver_api::driver;
pub use feature::Feature;
pub use install::Package;
pub use memory::{DeviceBuffer, HostBuffer};
pub use nvcc::{NvccBuild, names_target};
pub use stream::{Grid, Stream};
pub use toolkit::{DeviceRuntime, Toolkit};
pub use unit::{Recipe, Unit};
use version::FIRST_WITH_SPECIFIC_TARGET;
pub use version::{Version, is_specific_target};

use super::{Launch, Lazy, Setup, Spares};
use crate::{Error, Result};

/// The GPU, the toolkit and the compilers of one process. Each is opened when it is first asked for.
pub struct Cuda {
    pub spares: Spares,
    chosen: ChosenGpu,
    toolkit: Lazy<Toolkit>,
    /// Without these, builds are compiled in this process.
    children: Option<CompilerPool>,
}

impl Cuda {
    pub(super) fn new(setup: Setup) -> Self {
        Self {
            spares: Spares::default(),
            chosen: ChosenGpu::new(setup.gpu),
            toolkit: Lazy::default(),
            children: setup.compile_in_children.then(CompilerPool::default),
        }
    }

    /// The number of the chosen GPU, counted from 0.
    pub fn ordinal(&self) -> u32 {
        self.chosen.ordinal
    }

    /// Whether the machine has NVIDIA's driver library, working or not.
    pub fn driver_present(&self) -> bool {
        driver_api::require().is_ok()
    }

    pub fn gpu(&'static self) -> Result<&'static Gpu> {
        self.chosen.gpu()
    }

    pub fn toolkit(&'static self) -> Result<&'static Toolkit> {
        self.toolkit.get(|| search::find(&self.chosen))
    }

    /// The folders of the toolkit's headers, if the host's compiler can use them.
    pub fn host_headers(&'static self) -> Result<&'static [PathBuf]> {
        self.toolkit()?.host_headers()
    }

    /// The `hash` of code that includes CCCL, followed by the version that the user's `flags` make it read. The run
    /// records only the toolkit's own.
    pub fn hash_with_cccl(&'static self, hash: String, flags: &[String]) -> Result<String> {
        // Early releases do not state their version.
        let version = self.toolkit()?.cccl_version(flags).unwrap_or_else(|| "unknown".into());
        Ok(format!("{hash}+cccl-{version}"))
    }

    /// The architecture to compile for: `chosen`, or else the GPU's own.
    pub fn arch_or_own(&'static self, chosen: Option<&str>) -> Result<String> {
        match chosen {
            Some(arch) => Ok(arch.to_owned()),
            None => Ok(self.gpu()?.arch.clone()),
        }
    }

    /// The architecture to compile the user's code for: `chosen`, or else the GPU's own with all of its instructions,
    /// such as `sm_100a`. That is what libraries ship, and CUDA's headers convert fp4 in software without it.
    pub fn arch_or_specific(&'static self, chosen: Option<&str>) -> Result<String> {
        if let Some(arch) = chosen {
            return Ok(arch.to_owned());
        }
        let gpu = self.gpu()?;
        // Every toolkit that knows such an architecture has its specific target too.
        let has_specific =
            gpu.arch_number >= FIRST_WITH_SPECIFIC_TARGET && self.toolkit()?.check_arch(&gpu.arch).is_ok();
        Ok(if has_specific { format!("{}a", gpu.arch) } else { gpu.arch.clone() })
    }

    /// Gives [`Error::Unsupported`] if a build with the user's `flags` lacks one of the features.
    /// Code for the host has no `arch`.
    pub fn check_features(&'static self, features: &[Feature], flags: &[String], arch: Option<&str>) -> Result<()> {
        features.iter().try_for_each(|feature| feature.check(self.toolkit()?, flags, arch))
    }
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::Usage(format!("{text:?} holds a NUL character")))
}
