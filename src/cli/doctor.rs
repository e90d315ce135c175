//! `ulpsweep doctor`

use serde::Serialize;
use serde_json::json;

use super::Output;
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
        let mut checks = vec![Diagnostic::new("CPU", Ok(cpu(backend)?))];
        checks.extend(backend.cuda.examine().into_iter().map(|(name, found)| Diagnostic::new(name, found)));
        let trial = backend.cuda.driver_present().then(|| self.try_a_kernel());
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
        let evaluation =
            Supervisor::new(&request, &request.plan()?, self.resources).evaluate(0, vec![0x3c00, 0x4000])?;
        match evaluation.mismatch {
            None => Ok("compiled, ran, and found that 1 + 2 = 3".into()),
            Some(wrong) => Err(Error::Unfinished(format!("the GPU gave {:#06x} for 1 + 2 in f16", wrong.got))),
        }
    }
}

fn cpu(backend: &'static Backend) -> Result<String> {
    let host = probe(backend, Needs::NOTHING, false)?;
    Ok(format!("{}, {} threads; vector code: {}", host.cpu, rayon::current_num_threads(), host.cpu_features))
}
