//! Everything that touches CUDA. The driver, NVRTC and the headers are all found at run time.
//!
//! - To compile, fill in a [`Build`]. That needs the [`Toolkit`] and no GPU.
//! - To run, take the [`Gpu`], load the [`Image`], and [`Stream::submit`] work in one of the [`Launch`] modes.

mod blame;
mod cache;
mod children;
mod compile;
mod device;
mod driver_api;
mod feature;
mod install;
mod link;
mod memory;
mod nvrtc;
mod search;
mod stream;
mod toolkit;
mod version;

pub(crate) use blame::compile_built_in;
pub(crate) use cache::cached;
pub use children::Compiler;
pub use compile::{Build, Image};
pub use cudarc::driver::sys::CUdevice_attribute as Attribute;
pub use device::{Gpu, Kernel, Program};
use driver_api::driver;
pub use feature::Feature;
pub use install::Package;
pub use memory::{DeviceBuffer, HostBuffer};
pub use stream::{Grid, Launch, Stream};
pub use toolkit::Toolkit;
pub use version::Version;

fn c_string(text: &str) -> crate::Result<std::ffi::CString> {
    std::ffi::CString::new(text).map_err(|_| crate::Error::Usage(format!("{text:?} holds a NUL character")))
}

pub struct Cuda {
    pub spares: super::Spares,
}

impl Cuda {
    pub(super) fn new(setup: super::Setup) -> Self {
        Gpu::choose(setup.gpu);
        if setup.compile_in_children {
            Build::use_child_processes();
        }
        Self { spares: Default::default() }
    }

    pub fn ordinal(&self) -> u32 {
        Gpu::chosen()
    }

    pub fn driver_present(&self) -> bool {
        Gpu::driver_present()
    }

    pub fn gpu(&'static self) -> crate::Result<&'static Gpu> {
        Gpu::get()
    }

    pub fn toolkit(&'static self) -> crate::Result<&'static Toolkit> {
        Toolkit::get()
    }

    pub fn host_headers(&'static self) -> crate::Result<&'static [std::path::PathBuf]> {
        super::host::cuda_headers()
    }

    pub fn arch_or_own(&'static self, chosen: Option<&str>) -> crate::Result<String> {
        Gpu::arch_or_own(chosen)
    }

    pub fn check_features(
        &'static self,
        features: &[Feature],
        flags: &[String],
        arch: Option<&str>,
    ) -> crate::Result<()> {
        Feature::check_all(features, flags, arch)
    }

    pub fn compile(&'static self, build: &Build) -> crate::Result<Image> {
        build.compile()
    }
}
