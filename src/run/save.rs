//! Saves what the Rust API found as a report, like those that the program writes.

use std::path::Path;

use crate::backend::{Backend, Needs, Setup};
use crate::modules::{numeric, shaped};
use crate::reference::Parameters;
use crate::report::{
    Findings, Label, LoadedSet, Reference, Report, Run, SCHEMA_VERSION, SweepResult, WaiverUse, claim_folder,
    new_run_id,
};
use crate::sweep::Waiver;
use crate::verify::{Judged, JudgedShaped, Swept};
use crate::{Error, Outcome, Result};

impl Outcome {
    /// Writes a report of the outcome into `folder`, which must be new or empty. `ulpsweep show`, `ulpsweep diff` and
    /// the Python package read it as they read any other.
    ///
    /// It needs the default features. It fails with [the outcome's own error](Outcome::error) if there is one.
    ///
    /// ```
    /// # let scratch = tempfile::tempdir()?;
    /// # let folder = scratch.path().join("report");
    /// let outcome = ulpsweep::verify("sqrt", |x: half::f16| half::f16::from_f32(x.to_f32().sqrt()));
    /// outcome.save(&folder)?;
    /// # Ok::<(), ulpsweep::Error>(())
    /// ```
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<()> {
        let swept = self.swept.as_ref().map_err(Error::clone)?;
        let mut sweeps = vec![super::diagnosed(sweep_result(swept))];
        if let Judged::Elements { judge, frequencies, .. } = &swept.judged
            && judge.function.is_stochastic()
        {
            let label = numeric::frequency_label(&sweeps[0].label);
            let findings = numeric::frequency_findings(&label, frequencies);
            let diagnosis = String::new();
            sweeps.push(SweepResult { position: 1, tiles: 0..1, label, findings, diagnosis, ..sweeps[0].clone() });
        }
        let time = chrono::Utc::now();
        let run = Run {
            run_id: new_run_id(time),
            schema_version: SCHEMA_VERSION,
            time,
            command: "ulpsweep::verify".into(),
            complete: true,
            seconds: swept.seconds,
            shard: 1,
            shards: 1,
            plan_hash: super::plan_hash(sweeps.iter().map(|sweep| &sweep.label), &[]),
            plan_sweeps: sweeps.len() as u64,
            environment: super::probe(Backend::new(Setup::default()), Needs::NOTHING, false)?,
        };
        let _lock = claim_folder(folder.as_ref(), false)?;
        let used = |(waiver, range): (&Waiver, &String)| WaiverUse {
            class: waiver.class,
            range: range.clone(),
            ..WaiverUse::known_fault(&sweeps[0].label, "given in Rust")
        };
        let waivers = match &swept.judged {
            Judged::Elements { judge, .. } => &judge.waivers,
            Judged::Shaped(own) => &own.waivers,
        };
        let mut waivers: Vec<WaiverUse> = waivers.iter().zip(&swept.waived_ranges).map(used).collect();
        WaiverUse::credit(&mut waivers, &sweeps[0]);
        Report { run, sweeps, waivers, loaded: LoadedSet::new() }.write(folder.as_ref())
    }
}

fn sweep_result(Swept { subject, judged, range, tally, seconds, .. }: &Swept) -> SweepResult {
    let (label, findings) = match judged {
        Judged::Elements { judge, domain, .. } => {
            let reference = match judge.function.op.formula() {
                Some(definition) if definition.is_users() => Reference::Formula(definition.text().into()),
                _ => Reference::Exact,
            };
            let label =
                numeric::label(judge.function, &Parameters::default(), domain, range.as_ref(), judge.rule, reference);
            (label, numeric::findings(domain, tally.clone()))
        }
        Judged::Shaped(own) => {
            let JudgedShaped { family, setup, check, accumulation, .. } = &**own;
            let findings = Findings {
                note: check.coverage().description,
                accumulation: accumulation.clone(),
                ..tally.clone().into()
            };
            (shaped::label(family, setup, &**check), findings)
        }
    };
    // A closure cannot be named on a command line, so there is no command that replays it.
    let label = Label { subject: format!("rust:{subject}"), ..label };
    SweepResult {
        position: 0,
        tiles: 0..label.tiles,
        label: label.named(),
        stop: None,
        code_hash: String::new(),
        seconds: *seconds,
        findings,
        diagnosis: String::new(),
    }
}
