//! Describes this machine.

use crate::Result;
use crate::cuda::{Gpu, Toolkit};
use crate::oracle::simd::Level;
use crate::plan::{Needs, Planned};
use crate::report::Environment;

/// It fails if what `needs` names is missing or broken. Beyond that it records only a GPU that a sweep opens by itself.
pub fn probe(needs: Needs, plan: &[Planned]) -> Result<Environment> {
    let cpuinfo = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpuinfo.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(':')?.1.trim()));
    let mut environment = Environment {
        tool_version: env!("CARGO_PKG_VERSION").into(),
        cpu: model.unwrap_or(std::env::consts::ARCH).into(),
        cpu_features: Level::available().into_iter().map(Level::name).collect::<Vec<_>>().join(" "),
        ..Environment::default()
    };
    let gpu = if needs >= Needs::Gpu {
        let gpu = Gpu::get()?;
        // Making the context takes a while, and the compiles need not wait for it.
        std::thread::spawn(|| gpu.bind());
        Some(gpu)
    } else {
        // If it cannot be opened, the sweep's own row says so.
        plan.iter().any(|planned| planned.sweep.opens_gpu()).then(Gpu::get).and_then(Result::ok)
    };
    if let Some(gpu) = gpu {
        (environment.gpu, environment.gpu_arch, environment.driver) =
            (gpu.name.clone(), gpu.arch.clone(), gpu.driver.clone());
    }
    if needs >= Needs::Toolkit {
        let toolkit = Toolkit::get()?;
        if needs >= Needs::Gpu {
            toolkit.check_driver()?;
        }
        environment.nvrtc = toolkit.nvrtc_version().into();
        environment.headers = toolkit.header_version().unwrap_or_default();
        environment.cccl = toolkit.cccl_version().unwrap_or_default();
    }
    Ok(environment)
}
