//! What `ulpsweep doctor` says of CUDA.

use super::{Cuda, Feature, Package, Toolkit};
use crate::{Error, Result};

impl Cuda {
    /// The name of each part that sweeps may need, with what was found or what is wrong.
    pub fn examine(&'static self) -> Vec<(&'static str, Result<String>)> {
        let mut parts = vec![("GPU", gpu(self)), ("NVRTC", nvrtc(self))];
        if let Ok(toolkit) = self.toolkit() {
            let version = toolkit.header_version().unwrap_or_default();
            parts.extend([
                ("headers", Ok(format!("{version} in {}", toolkit.include[0].display()))),
                ("host headers", host_headers(toolkit)),
                ("CCCL", cccl(toolkit)),
                ("device launch", toolkit.device_runtime().map(|runtime| runtime.archive.display().to_string())),
                ("nvcc", toolkit.nvcc().map(|path| path.display().to_string())),
            ]);
        }
        parts
    }
}

fn gpu(cuda: &'static Cuda) -> Result<String> {
    match cuda.gpu() {
        Ok(gpu) => Ok(format!("{} ({}), driver {}", gpu.name, gpu.arch, gpu.driver)),
        Err(error) if cuda.driver_present() => Err(error),
        Err(error) => Err(Error::Unavailable(format!("{error}; GPU sweeps need an NVIDIA GPU and its driver"))),
    }
}

/// NVRTC is of use only if the driver can run its code, and it can compile for the GPU.
fn nvrtc(cuda: &'static Cuda) -> Result<String> {
    let toolkit = cuda.toolkit()?;
    toolkit.check_driver()?;
    if let Ok(gpu) = cuda.gpu() {
        toolkit.check_arch(&gpu.arch)?;
    }
    Ok(format!("{} at {}", toolkit.nvrtc_version(), toolkit.nvrtc_path.display()))
}

fn host_headers(toolkit: &Toolkit) -> Result<String> {
    match toolkit.header("crt/host_defines.h") {
        Some(path) => Ok(path.display().to_string()),
        None => Err(Error::Unavailable(format!("not found; run `{}`", toolkit.install_command(&[Package::Crt])))),
    }
}

fn cccl(toolkit: &Toolkit) -> Result<String> {
    Feature::Libcudacxx.check(toolkit, &[], None)?;
    Ok(toolkit.cccl_version(&[]).unwrap_or_else(|| "older than 2.3".into()))
}
