//! `ulpsweep doctor`

use serde::Serialize;
use serde_json::json;

use super::Output;
use crate::backend::cuda::{Cuda, Feature, Package, Toolkit};
use crate::backend::{Backend, Needs, Setup};
use crate::plan::{Arguments, Request};
use crate::run::{Resources, Supervisor, probe};
use crate::{Error, Exit, Result};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    resources: Resources,
}

/// One line of the doctor's report.
#[derive(Serialize)]
struct Diagnostic {
    name: &'static str,
    ok: bool,
    /// What was found, or what is wrong.
    detail: String,
}

impl Diagnostic {
    fn new(name: &'static str, found: Result<String>) -> Self {
        Self { name, ok: found.is_ok(), detail: found.unwrap_or_else(|error| error.to_string()) }
    }

    fn line(&self) -> String {
        let status = if self.ok { "ok" } else { "missing" };
        format!("{status:<9}{:<15}{}\n", self.name, self.detail)
    }
}

impl Args {
    /// A machine with no driver is healthy: it runs CPU sweeps. One whose driver cannot run a kernel is not.
    pub fn run(self, output: Output) -> Result<Exit> {
        let backend = Backend::new(Setup { gpu: self.resources.gpu, compile_in_children: false });
        let cuda = &backend.cuda;
        let mut checks = vec![
            Diagnostic::new("CPU", Ok(cpu(backend)?)),
            Diagnostic::new("GPU", gpu(cuda)),
            Diagnostic::new("NVRTC", nvrtc(cuda)),
        ];
        if let Ok(toolkit) = cuda.toolkit() {
            checks.extend([
                Diagnostic::new("headers", Ok(headers(toolkit))),
                Diagnostic::new("host headers", host_headers(toolkit)),
                Diagnostic::new("CCCL", cccl(toolkit)),
                Diagnostic::new("device launch", device_launch(toolkit)),
                Diagnostic::new("nvcc", toolkit.nvcc().map(|path| path.display().to_string())),
            ]);
        }
        let trial = cuda.driver_present().then(|| self.try_a_kernel());
        let exit = if matches!(trial, Some(Err(_))) { Exit::Unfinished } else { Exit::Clean };
        let gpu_ready = matches!(trial, Some(Ok(_)));
        checks.extend(trial.map(|trial| Diagnostic::new("a kernel", trial)));

        let verdict = if gpu_ready { "CPU and GPU sweeps can run." } else { "CPU sweeps can run; GPU sweeps cannot." };
        output.print(
            || format!("{}\n{verdict}", checks.iter().map(Diagnostic::line).collect::<String>()),
            || json!({"gpu_ready": gpu_ready, "checks": checks}),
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

fn cpu(backend: &'static Backend) -> Result<String> {
    let host = probe(backend, Needs::Nothing, false)?;
    Ok(format!("{}, {} threads; vector code: {}", host.cpu, rayon::current_num_threads(), host.cpu_features))
}

fn gpu(cuda: &'static Cuda) -> Result<String> {
    match cuda.gpu() {
        Ok(gpu) => Ok(format!("{} ({}), driver {}", gpu.name, gpu.arch, gpu.driver)),
        Err(error) if cuda.driver_present() => Err(error),
        Err(error) => Err(Error::Unavailable(format!("{error}; GPU sweeps need an NVIDIA card and its driver"))),
    }
}

/// NVRTC is of use only if the driver can run its code, and it can compile for the card.
fn nvrtc(cuda: &'static Cuda) -> Result<String> {
    let toolkit = cuda.toolkit()?;
    toolkit.check_driver()?;
    if let Ok(gpu) = cuda.gpu() {
        toolkit.check_arch(&gpu.arch)?;
    }
    Ok(format!("{} at {}", toolkit.nvrtc_version(), toolkit.nvrtc_path.display()))
}

fn headers(toolkit: &Toolkit) -> String {
    format!("{} in {}", toolkit.header_version().unwrap_or_default(), toolkit.include[0].display())
}

fn host_headers(toolkit: &Toolkit) -> Result<String> {
    match toolkit.header("crt/host_defines.h") {
        Some(path) => Ok(path.display().to_string()),
        None => Err(Error::Unavailable(format!("not found; run `{}`", toolkit.install_command(&[Package::Crt])))),
    }
}

fn device_launch(toolkit: &Toolkit) -> Result<String> {
    Ok(toolkit.device_runtime()?.archive.display().to_string())
}

fn cccl(toolkit: &Toolkit) -> Result<String> {
    Feature::Libcudacxx.check(toolkit, &[], None)?;
    Ok(toolkit.cccl_version().unwrap_or_else(|| "older than 2.3".into()))
}
