//! One sweep's result, and the status that follows from it.

use std::cmp::Reverse;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{ELEMENTWISE_MODULE, Findings, Label, Numeric, Reference};
use crate::shell;
use crate::sweep::{Advice, AdviceContext, Fault, MlPreset, Tally};

/// A sweep's verdict. The variants run from the worst to the best, which is the order in which they are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Fail,
    Error,
    Inconclusive,
    Skipped,
    /// All that would fail is covered by waivers.
    Waived,
    Within,
    Pass,
}

impl Status {
    /// Whether the sweep reached a verdict on its inputs.
    pub fn is_judged(self) -> bool {
        !matches!(self, Self::Error | Self::Inconclusive | Self::Skipped)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SweepResult {
    pub label: Label,
    /// Its place in the whole plan.
    pub position: u64,
    /// The tiles that this run was to cover: all of them, unless it is a shard.
    pub tiles: Range<u64>,
    /// [`Status::Skipped`] or [`Status::Error`], and why.
    pub stop: Option<(Status, String)>,
    pub code_hash: String,
    pub seconds: f64,
    pub findings: Findings,
    /// The explanation that fits its differences, if any does.
    pub diagnosis: String,
}

impl SweepResult {
    /// Joins the results of adjacent runs of tiles. A part that has no verdict leaves the whole without one.
    pub fn joined(parts: &[Self]) -> Self {
        let first = &parts[0];
        let findings = || parts.iter().map(|part| &part.findings);
        Self {
            label: first.label.clone(),
            position: first.position,
            tiles: first.tiles.start..parts[parts.len() - 1].tiles.end,
            stop: parts.iter().filter_map(|part| part.stop.clone()).min(),
            code_hash: parts.iter().map(|part| part.code_hash.clone()).max().unwrap_or_default(),
            seconds: parts.iter().map(|part| part.seconds).sum(),
            findings: Findings {
                outcomes: findings().flat_map(|part| part.outcomes.clone()).collect(),
                inconclusive: findings().find_map(|part| part.inconclusive.clone()),
                judged_on: findings().map(|part| part.judged_on).max().unwrap_or_default(),
                note: findings().map(|part| part.note.clone()).max().unwrap_or_default(),
                accumulation: findings().map(|part| part.accumulation.clone()).max().unwrap_or_default(),
                versions: findings().map(|part| part.versions.clone()).max().unwrap_or_default(),
                tally: Tally::merged(findings().map(|part| part.tally.clone()), first.label.planned),
                outlined: None,
            },
            diagnosis: String::new(),
        }
    }

    pub fn status(&self) -> Status {
        let counts = &self.findings.tally.counts;
        match &self.stop {
            Some((status, _)) => *status,
            None if counts.failing > 0 => Status::Fail,
            None if self.findings.inconclusive.is_some() || self.asked_nothing() => Status::Inconclusive,
            None if counts.waived > 0 => Status::Waived,
            None if counts.differing > 0 => Status::Within,
            None => Status::Pass,
        }
    }

    /// The class of failures that does most harm.
    pub fn first_fault(&self) -> Option<Fault<'_>> {
        self.findings.tally.faults(self.label.signature).into_iter().next()
    }

    /// Sweeps are shown in the order of this key: by their status, and then with the most harm first.
    pub fn display_order(&self) -> impl Ord + use<> {
        (self.status(), Reverse(self.first_fault().map(|fault| fault.harm)))
    }

    /// Code that has no hash never counts as the same.
    pub fn ran_the_code_of(&self, other: &Self) -> bool {
        !self.code_hash.is_empty() && self.code_hash == other.code_hash
    }

    /// Whether any result would have matched at every input of the whole sweep.
    fn asked_nothing(&self) -> bool {
        let counts = self.findings.tally.counts;
        counts.unconstrained > 0 && counts.unconstrained == self.label.planned
    }

    /// Whether a fault could hide in inputs that it was meant to judge and did not. That keeps a run from passing.
    pub fn has_gap(&self) -> bool {
        self.findings.tally.counts.undecided > 0 || self.asked_nothing()
    }

    /// Its settings, if it is a sweep of an elementwise op that ran all its tiles. In another module's results, one
    /// step may be a gross error, which no tolerance should excuse.
    fn whole_elementwise(&self) -> Option<&Numeric> {
        let is_whole = self.stop.is_none() && self.tiles == (0..self.label.tiles);
        self.label.numeric.as_ref().filter(|_| is_whole && self.label.module == ELEMENTWISE_MODULE)
    }

    /// Whether its results prove that it passes with `--preset ml` in place of its tolerances.
    pub fn passes_preset(&self) -> bool {
        if let Some(outlined) = &self.findings.outlined {
            return outlined.passes_preset;
        }
        let Some((numeric, function)) = self.whole_elementwise().zip(self.label.function()) else { return false };
        let preset = MlPreset(function);
        // A directed set is fitted to its range, so the preset's range would bring in inputs that were not tried.
        let has_other_inputs = self.label.is_sampled() && numeric.range.is_none() && preset.range().is_some();
        let is_comparable = function.exists() && !has_other_inputs && self.label.reference != Reference::Filtered;
        is_comparable && preset.passes(&self.findings.tally, numeric.rule, numeric.range.as_ref())
    }

    /// What would let a whole numeric sweep that fails pass.
    pub fn advice(&self) -> Option<Advice> {
        if let Some(outlined) = &self.findings.outlined {
            return outlined.advice.clone();
        }
        let Label { signature, reference, planned, domain, .. } = &self.label;
        let numeric = self.whole_elementwise()?;
        self.findings.tally.advice(AdviceContext {
            signature: (*signature)?,
            function: self.label.function().filter(|function| function.exists()),
            rule: numeric.rule,
            direction: numeric.rounding.direction,
            range: numeric.range.as_ref(),
            // All of fma takes no limit on its last operand.
            may_add_range: numeric.range.is_none() && planned == domain && *reference != Reference::Filtered,
        })
    }

    /// Where it fails against another subject, says which of the two is nearer to the exact value.
    pub fn nearer_side(&self) -> Option<String> {
        if let Some(outlined) = &self.findings.outlined {
            return outlined.nearer_side.clone();
        }
        let is_comparison = self.label.module == ELEMENTWISE_MODULE && self.label.rule().against_subject;
        let function = is_comparison.then(|| self.label.function())??;
        function.exists().then(|| self.findings.tally.describe_nearer_side(function))?
    }

    /// The options that its advice suggests, as they are typed.
    pub fn would_pass(&self) -> Option<String> {
        Some(shell::options(self.advice()?.options()?.to_vec()))
    }

    pub fn reason(&self) -> &str {
        match self.stop.as_ref().map(|(_, reason)| reason).or(self.findings.inconclusive.as_ref()) {
            Some(reason) => reason,
            None if self.asked_nothing() => {
                "every input is unconstrained: it has no derivative, a zero or NaN scale, or a compute type that could give nearly anything"
            }
            None => "",
        }
    }
}
