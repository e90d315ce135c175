//! All that decides a run's sweeps, and the plan that it makes.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::bands::banded;
use super::entry::list;
use super::filter::Filter;
use super::{Arguments, Entry};
use crate::backend::Launch;
use crate::modules::{Matrix, Sweep, Sweeps, WaiverEntry};
use crate::names::tidy;
use crate::report::{Label, Reference};
use crate::subject::Subject;
use crate::{Error, Result};

/// The worker process is sent this, and makes the same plan from it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Request {
    pub entries: Vec<Entry>,
    /// What the command line gave beside a suite. Its modules, ops, formats and subjects narrow the suite. Its flags,
    /// architecture and launch modes go to the suite's CUDA sweeps, and its judge to all.
    pub beside_suite: Entry,
    pub waivers: Vec<WaiverEntry>,
}

pub struct Planned {
    pub sweep: Box<dyn Sweep>,
    pub necessity: Necessity,
    /// Whether its entry has `waive`, which its label does not tell.
    has_own_waivers: bool,
}

/// What becomes of a sweep on a machine that lacks what it needs. A later variant is stricter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Necessity {
    /// It is skipped.
    Optional,
    /// It is skipped only if the toolkit or the GPU lacks a feature that it uses.
    Named,
    /// It runs the user's own code or data, and is never skipped.
    Required,
}

impl Request {
    pub fn single(arguments: Arguments) -> Self {
        Self { entries: vec![arguments.into()], ..Self::default() }
    }

    pub fn plan(&self) -> Result<Vec<Planned>> {
        let mut plan: Vec<Planned> = Vec::new();
        let mut places = HashMap::new();
        let mut first_own_waiver = self.waivers.len();
        for entry in &self.entries {
            let sweeps = self.sweeps_of(entry, first_own_waiver).map_err(|error| entry.locate(error))?;
            let has_own_waivers = !entry.arguments.judging.waive.is_empty();
            first_own_waiver += entry.arguments.judging.waive.len();
            for sweep in sweeps {
                let label = sweep.label();
                let necessity = self.necessity(entry, label);
                match *places.entry(label.sweep.clone()).or_insert(plan.len()) {
                    place if place == plan.len() => plan.push(Planned { sweep, necessity, has_own_waivers }),
                    place if plan[place].sweep.label() == label && !has_own_waivers && !plan[place].has_own_waivers => {
                        plan[place].necessity = necessity.max(plan[place].necessity)
                    }
                    _ => {
                        let hint = "a name holds neither the tolerance, the rule nor a file's folder";
                        let clash = format!("the sweep {} is defined twice, in different ways; {hint}", label.sweep);
                        return Err(entry.locate(Error::Usage(clash)));
                    }
                }
            }
        }
        let filter = self.filter()?;
        plan.retain(|planned| filter.admits(planned.sweep.label()));
        filter.check_matched(plan.iter().map(|planned| planned.sweep.label()))?;
        self.check_cuda_options_are_read(&plan)?;
        Ok(plan)
    }

    fn necessity(&self, entry: &Entry, label: &Label) -> Necessity {
        let Arguments { subjects, own_subjects, in_suite, .. } = &entry.arguments;
        let names_subjects = !subjects.on.is_empty() || own_subjects.given().next().is_some();
        let is_own = |name: &str| Subject::built_in().all(|built_in| built_in.name() != name);
        let has_own_reference = matches!(&label.reference, Reference::Subject(name) if is_own(name));
        // Without --on, `cuda` is tried only where it can be, whatever it is compared with.
        let is_default_cuda = !names_subjects && label.subject == Subject::CUDA.name();
        let runs_own = is_own(&label.subject) || has_own_reference && !is_default_cuda;
        let is_named_beside = !self.beside_suite.arguments.subjects.on.is_empty();
        if runs_own && !in_suite.optional {
            Necessity::Required
        } else if is_named_beside || names_subjects && !in_suite.optional {
            Necessity::Named
        } else {
            Necessity::Optional
        }
    }

    /// What the command line narrows a suite to.
    pub(super) fn filter(&self) -> Result<Filter> {
        self.beside_suite.modules()?;
        let modules = list(&self.beside_suite.arguments.what.module, tidy);
        Ok(Filter::of(&self.beside_suite.unchecked_matrices()?[0], modules))
    }

    /// The suite's waivers, and then those of each entry. A sweep counts what they cover by their places here.
    pub fn all_waivers(&self) -> Result<Vec<WaiverEntry>> {
        let own = self.entries.iter().map(Entry::own_waivers).collect::<Result<Vec<_>>>()?;
        Ok([self.waivers.clone(), own.concat()].concat())
    }

    pub(super) fn sweeps_of(&self, entry: &Entry, first_own_waiver: usize) -> Result<Sweeps> {
        let modules = entry.modules()?;
        let mut matrices = entry.matrices()?;
        matrices.iter_mut().for_each(|matrix| matrix.own_waivers.first_index = first_own_waiver);
        let mut all = Sweeps::new();
        for matrix in &matrices {
            let mut sweeps = Sweeps::new();
            for variant in self.variants(entry, matrix) {
                for module in &modules {
                    let whole = (module.plan)(&variant)?;
                    let Some(ulp_per_unit) = entry.arguments.in_suite.ulp_per_unit else {
                        sweeps.extend(whole);
                        continue;
                    };
                    let signatures: Vec<_> = whole.iter().map(|sweep| sweep.label().signature).collect();
                    for band in banded(&variant, ulp_per_unit, &signatures)? {
                        sweeps.extend((module.plan)(&band)?);
                    }
                }
            }
            let filter = Filter::of(matrix, list(&entry.arguments.what.module, tidy));
            sweeps.retain(|sweep| filter.admits(sweep.label()));
            filter.check_matched(sweeps.iter().map(|sweep| sweep.label()))?;
            all.extend(sweeps);
        }
        match matrices[0].rule.of_ops.keys().find(|&op| !all.iter().any(|sweep| sweep.label().op == *op)) {
            Some(op) => Err(Error::Usage(format!("the tolerance for `{op}` applies to no sweep of this entry"))),
            None => Ok(all),
        }
    }

    /// The matrix once for each of the entry's sets of flags, with the waivers and what was given beside the suite.
    fn variants<'a>(&'a self, entry: &Entry, matrix: &Matrix<'a>) -> Vec<Matrix<'a>> {
        let mut matrix = Matrix { waivers: &self.waivers, ..matrix.clone() };
        matrix.judge = self.beside_suite.arguments.judging.judge.unwrap_or(matrix.judge);
        if matrix.subjects().iter().chain(&matrix.against).any(Subject::runs_on_gpu) {
            let beside = &self.beside_suite.arguments.compiling;
            matrix.cuda_flags = beside.flag.clone();
            matrix.options.gpu.arch = beside.arch.clone().or(matrix.options.gpu.arch);
            if !beside.launch.is_empty() {
                matrix.launches = beside.launch.clone();
            }
        }
        let with_flags = |set: &Vec<String>| {
            let mut variant = matrix.clone();
            variant.options.compiler.flags.splice(0..0, set.iter().cloned());
            variant
        };
        let sets = &entry.arguments.in_suite.flag_sets;
        if sets.is_empty() { vec![matrix.clone()] } else { sets.iter().map(with_flags).collect() }
    }

    fn check_cuda_options_are_read(&self, plan: &[Planned]) -> Result<()> {
        let beside = &self.beside_suite.arguments.compiling;
        let any_given = !beside.flag.is_empty() || beside.arch.is_some() || !beside.launch.is_empty();
        let reads =
            |sweep: &dyn Sweep| sweep.needs().includes_gpu() && (beside.flag.is_empty() || sweep.flags_reach_gpu());
        if any_given && !plan.iter().any(|planned| reads(&*planned.sweep)) {
            return Err(Error::Usage(
                "--flag, --arch and --launch go to a suite's CUDA sweeps, and there is none".into(),
            ));
        }
        let is_used = |launch: &Launch| plan.iter().any(|planned| planned.sweep.label().launch == launch.to_string());
        match beside.launch.iter().find(|&launch| *launch != Launch::Host && !is_used(launch)) {
            Some(launch) => Err(Error::Usage(format!(
                "no sweep of this suite takes --launch {launch}; --cuda-launch and the hetero module start their own kernels"
            ))),
            None => Ok(()),
        }
    }
}
