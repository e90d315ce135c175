//! From what the user asked for to a validated list of sweeps. No work starts here.

mod module;
mod selection;
pub mod suite;
mod typed;
mod waiver;

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

pub use module::{Checks, Findings, Label, MODULES, Module, Needs, Outcome, Progress, Sweep};
pub use selection::{Nan, Selection};
pub use waiver::{WaiverEntry, waivers_for};

use crate::{Error, Result};

/// All that decides a run's sweeps. The worker process makes the same plan from it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Request {
    pub selections: Vec<Selection>,
    /// Keeps only the sweeps of these modules, ops, formats and subjects, where it names any. Its flags,
    /// architecture and launch modes go to the CUDA sweeps.
    pub filter: Selection,
    pub waivers: Vec<WaiverEntry>,
}

pub struct Planned {
    pub sweep: Box<dyn Sweep>,
    /// Whether to skip it, rather than stop, on a machine that lacks what it needs.
    pub optional: bool,
}

impl Request {
    pub fn single(selection: Selection) -> Self {
        Self { selections: vec![selection], ..Self::default() }
    }

    pub fn plan(&self) -> Result<Vec<Planned>> {
        let mut plan: Vec<Planned> = Vec::new();
        let mut places = HashMap::new();
        for selection in &self.selections {
            let selection = &selection.overridden_by(&self.filter)?;
            let optional =
                self.filter.subjects()?.is_empty() && (selection.optional || selection.subjects()?.is_empty());
            for sweep in expand(selection, &self.waivers).map_err(|error| selection.locate(error))? {
                let label = sweep.label();
                match *places.entry(label.sweep.clone()).or_insert(plan.len()) {
                    place if place == plan.len() => plan.push(Planned { sweep, optional }),
                    place if plan[place].sweep.label() == label => plan[place].optional &= optional,
                    _ => {
                        let hint = "a name holds neither the tolerance, the rule nor a file's folder";
                        let clash = Error::Usage(format!(
                            "the sweep {} is defined twice, in different ways; {hint}",
                            label.sweep
                        ));
                        return Err(selection.locate(clash));
                    }
                }
            }
        }
        plan.retain(|planned| self.filter.admits(planned.sweep.label()));
        self.filter.check_matched(&plan.iter().map(|planned| planned.sweep.label()).collect::<Vec<_>>())?;
        let Selection { flag, arch, launch, .. } = &self.filter;
        let for_cuda = !flag.is_empty() || arch.is_some() || !launch.is_empty();
        let reads = |sweep: &dyn Sweep| {
            sweep.needs() == Needs::Gpu && (flag.is_empty() || !sweep.label().subject.starts_with("cpp:"))
        };
        if for_cuda && !plan.iter().any(|planned| reads(&*planned.sweep)) {
            return Err(Error::Usage(
                "--flag, --arch and --launch go to a suite's CUDA sweeps, and there is none".into(),
            ));
        }
        Ok(plan)
    }
}

fn expand(selection: &Selection, waivers: &[WaiverEntry]) -> Result<Vec<Box<dyn Sweep>>> {
    let mut all = Vec::new();
    for selection in selection.for_each_op() {
        let modules = selection.modules()?;
        selection.check_options(&modules)?;
        let mut sweeps = Vec::new();
        for variant in selection.flag_variants() {
            for module in &modules {
                sweeps.extend((module.plan)(&variant, waivers)?);
            }
        }
        sweeps.retain(|sweep| selection.admits(sweep.label()));
        selection.check_matched(&sweeps.iter().map(|sweep| sweep.label()).collect::<Vec<_>>())?;
        all.extend(sweeps);
    }
    match selection.tolerance.keys().find(|&op| !all.iter().any(|sweep| sweep.label().op == *op)) {
        Some(op) => Err(Error::Usage(format!("the tolerance for `{op}` applies to no sweep of this entry"))),
        None => Ok(all),
    }
}
