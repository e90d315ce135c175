//! Describes this machine.

use crate::Result;
use crate::backend::host::{Caller, KnownGpu};
use crate::backend::{Backend, Need, Needs};
use crate::reference::simd::Level;
use crate::report::Environment;

/// It fails if what `needs` names is missing or broken. Beyond that it records only a GPU that the user's code opens.
pub fn probe(backend: &'static Backend, needs: Needs, user_opens_gpu: bool) -> Result<Environment> {
    let cpuinfo = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpuinfo.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(':')?.1.trim()));
    let mut environment = Environment {
        tool_version: env!("CARGO_PKG_VERSION").into(),
        cpu: model.unwrap_or(std::env::consts::ARCH).into(),
        cpu_features: Level::available().into_iter().map(Level::name).collect::<Vec<_>>().join(" "),
        ..Environment::default()
    };
    let known_gpu = Caller::of_this_process().and_then(|caller| caller.known_gpu).filter(|_| user_opens_gpu);
    let gpu = if needs.cuda == Need::Gpu {
        let gpu = backend.cuda.gpu()?;
        // Making the context takes a while, and the compiles need not wait for it.
        std::thread::spawn(|| gpu.bind());
        Some(gpu)
    } else if let Some(KnownGpu { gpu, gpu_arch, driver }) = known_gpu {
        environment = Environment { gpu, gpu_arch, driver, ..environment };
        None
    } else {
        // If it cannot be opened, the sweep's own row says so.
        user_opens_gpu.then(|| backend.cuda.gpu()).and_then(Result::ok)
    };
    if let Some(gpu) = gpu {
        environment.gpu = gpu.name.clone();
        environment.gpu_arch = gpu.arch.clone();
        environment.driver = gpu.driver.clone();
    }
    if needs.cuda >= Need::Toolkit {
        let toolkit = backend.cuda.toolkit()?;
        if needs.cuda == Need::Gpu {
            toolkit.check_driver()?;
        }
        environment.nvrtc = toolkit.nvrtc_version().into();
        environment.headers = toolkit.header_version().unwrap_or_default();
        environment.cccl = toolkit.cccl_version(&[]).unwrap_or_default();
    }
    Ok(environment)
}
