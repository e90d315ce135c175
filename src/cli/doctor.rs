//! `ulpsweep doctor`

use serde_json::json;

use super::Output;
use crate::backend::cuda::{Feature, Gpu, Package, Toolkit};
use crate::backend::{Backend, Needs, Setup};
use crate::plan::{Arguments, Request};
use crate::run::{Resources, Supervisor, probe};
use crate::{Error, Exit, Result};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    resources: Resources,
}

impl Args {
    /// A machine with no driver is healthy: it runs CPU sweeps. One whose driver cannot run a kernel is not.
    pub fn run(self, output: Output) -> Result<Exit> {
        let backend = Backend::new(Setup { gpu: self.resources.gpu, compile_in_children: false });
        let host = probe(backend, Needs::Nothing, false)?;
        let gpu = Gpu::get().map_err(|error| match Gpu::driver_present() {
            true => error,
            false => Error::Unavailable(format!("{error}; GPU sweeps need an NVIDIA card and its driver")),
        });
        let mut found = vec![
            (
                "CPU",
                Ok(format!(
                    "{}, {} threads; vector code: {}",
                    host.cpu,
                    rayon::current_num_threads(),
                    host.cpu_features
                )),
            ),
            ("GPU", gpu.map(|gpu| format!("{} ({}), driver {}", gpu.name, gpu.arch, gpu.driver))),
            ("NVRTC", nvrtc()),
        ];
        if let Ok(toolkit) = Toolkit::get() {
            let no_crt =
                || Error::Unavailable(format!("not found; run `{}`", toolkit.install_command(&[Package::Crt])));
            let crt = toolkit.header("crt/host_defines.h").map(|path| path.display().to_string());
            found.extend([
                (
                    "headers",
                    Ok(format!("{} in {}", toolkit.header_version().unwrap_or_default(), toolkit.include[0].display())),
                ),
                ("host headers", crt.ok_or_else(no_crt)),
                ("CCCL", cccl(toolkit)),
                ("device launch", toolkit.device_runtime().map(|[_, runtime]| runtime.display().to_string())),
            ]);
        }
        let trial = Gpu::driver_present().then(|| self.try_a_kernel());
        let exit = if matches!(trial, Some(Err(_))) { Exit::Unfinished } else { Exit::Clean };
        let gpu_ready = matches!(trial, Some(Ok(_)));
        found.extend(trial.map(|trial| ("a kernel", trial)));

        let rows = found
            .into_iter()
            .map(|(name, found)| (name, found.is_ok(), found.unwrap_or_else(|error| error.to_string())));
        let rows: Vec<_> = rows.collect();
        let line = |(name, ok, detail): &(&str, bool, String)| {
            format!("{:<9}{name:<15}{detail}\n", if *ok { "ok" } else { "missing" })
        };
        let verdict = if gpu_ready { "CPU and GPU sweeps can run." } else { "CPU sweeps can run; GPU sweeps cannot." };
        let checks = rows.iter().map(|(name, ok, detail)| json!({"name": name, "ok": ok, "detail": detail}));
        output.print(
            || format!("{}\n{verdict}", rows.iter().map(line).collect::<String>()),
            || json!({"gpu_ready": gpu_ready, "checks": checks.collect::<Vec<_>>()}),
        )?;
        Ok(exit)
    }

    fn try_a_kernel(&self) -> Result<String> {
        let mut arguments = Arguments::default();
        arguments.what.op.push("add".into());
        arguments.what.format.push("f16".into());
        arguments.subjects.on.push("cuda".into());
        let request = Request::single(arguments);
        let evaluation = Supervisor::new(&request, &request.plan()?, self.resources).evaluate(vec![0x3c00, 0x4000])?;
        match evaluation.mismatch {
            None => Ok("compiled, ran, and found that 1 + 2 = 3".into()),
            Some(wrong) => Err(Error::Unfinished(format!("the GPU gave {:#06x} for 1 + 2 in f16", wrong.got))),
        }
    }
}

/// NVRTC is of use only if the driver can run its code, and it can compile for the card.
fn nvrtc() -> Result<String> {
    let toolkit = Toolkit::get()?;
    toolkit.check_driver()?;
    if let Ok(gpu) = Gpu::get() {
        toolkit.check_arch(&gpu.arch)?;
    }
    Ok(format!("{} at {}", toolkit.nvrtc_version(), toolkit.nvrtc_path.display()))
}

fn cccl(toolkit: &Toolkit) -> Result<String> {
    Feature::Libcudacxx.check(&[], None)?;
    Ok(toolkit.cccl_version().unwrap_or_else(|| "older than 2.3".into()))
}
