//! The waivers of a run, and what each covered.

use serde::{Deserialize, Serialize};

use super::{Label, SweepResult};
use crate::sweep::{Class, WaiverHits};

/// A waiver, and what it covered. A key that was not given is empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WaiverUse {
    pub op: String,
    pub format: String,
    pub to: String,
    pub subject: String,
    pub range: String,
    pub class: Class,
    pub reason: String,
    pub matched: u64,
    /// The greatest distance among the results that it covered.
    #[serde(default)]
    pub matched_steps: i64,
    #[serde(default)]
    pub max_steps: Option<u64>,
    /// Null if it is for any build, and empty if it is for a build that has no flags.
    #[serde(default)]
    pub flags: Option<String>,
    #[serde(default)]
    pub rounding: String,
    #[serde(default)]
    pub against: String,
    #[serde(default)]
    pub optional: bool,
}

impl WaiverUse {
    /// The waiver that a scenario has built in, for a fault that is known in its subject.
    pub fn known_fault(label: &Label, reason: &str) -> Self {
        Self {
            op: label.op.clone(),
            format: label.format.clone(),
            to: String::new(),
            subject: String::new(),
            range: String::new(),
            class: Class::Value,
            reason: reason.into(),
            matched: 0,
            matched_steps: 0,
            max_steps: None,
            flags: None,
            rounding: String::new(),
            against: String::new(),
            optional: false,
        }
    }

    pub fn hits(&self) -> WaiverHits {
        WaiverHits { count: self.matched, steps: self.matched_steps }
    }

    pub fn add(&mut self, hits: WaiverHits) {
        self.matched += hits.count;
        self.matched_steps = self.matched_steps.max(hits.steps);
    }

    /// Counts what a finished sweep's waivers covered. `waivers` has the suite's first, and then the known faults.
    pub fn credit(waivers: &mut [Self], sweep: &SweepResult) {
        let tally = &sweep.findings.tally;
        for (&index, &hits) in &tally.waiver_hits {
            waivers[index].add(hits);
        }
        let is_own = |waiver: &&mut Self| waiver.op == sweep.label.op && waiver.format == sweep.label.format;
        if let Some(known) = waivers.iter_mut().rfind(is_own).filter(|_| sweep.label.signature.is_none()) {
            known.matched += tally.counts.waived;
        }
    }

    /// What it applies to, in a few words.
    pub fn scope(&self) -> String {
        let parts = [
            self.op.clone(),
            self.format.clone(),
            self.to.clone(),
            self.rounding.clone(),
            self.subject.clone(),
            self.flags.as_ref().map(|flags| format!("[{flags}]")).unwrap_or_default(),
            if self.against.is_empty() { String::new() } else { format!("against {}", self.against) },
            self.range.clone(),
            self.class.to_string(),
            self.max_steps.map(|steps| format!("up to {steps} steps")).unwrap_or_default(),
        ];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
    }
}
