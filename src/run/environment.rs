//! Describes this machine.

use crate::Result;
use crate::cuda::{Gpu, Toolkit};
use crate::oracle::simd::Level;
use crate::plan::Needs;
use crate::report::Environment;

/// It looks no further than `needs`, and fails if that is missing or broken.
pub fn probe(needs: Needs) -> Result<Environment> {
    let cpuinfo = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpuinfo.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(':')?.1.trim()));
    let mut environment = Environment {
        tool_version: env!("CARGO_PKG_VERSION").into(),
        cpu: model.unwrap_or(std::env::consts::ARCH).into(),
        cpu_features: Level::available().into_iter().map(Level::name).collect::<Vec<_>>().join(" "),
        ..Environment::default()
    };
    if needs >= Needs::Gpu {
        let gpu = Gpu::get()?;
        (environment.gpu, environment.gpu_arch, environment.driver) =
            (gpu.name.clone(), gpu.arch.clone(), gpu.driver.clone());
        // Making the context takes a while, and the compiles need not wait for it.
        std::thread::spawn(|| gpu.bind());
    }
    if needs >= Needs::Toolkit {
        let toolkit = Toolkit::get()?;
        environment.nvrtc = toolkit.nvrtc_version().into();
        environment.headers = toolkit.header_version().unwrap_or_default();
        environment.cccl = toolkit.cccl_version().unwrap_or_default();
    }
    Ok(environment)
}
