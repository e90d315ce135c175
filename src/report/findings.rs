//! What running a sweep, or some of its tiles, found.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Label, Setting};
use crate::sweep::{Advice, Tally};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    pub tally: Tally,
    /// Counts that may vary from run to run, such as those of a litmus test. `diff` ignores them.
    pub outcomes: Vec<OutcomeCount>,
    /// Why finding no failure proves nothing.
    pub inconclusive: Option<String>,
    #[serde(default)]
    pub judged_on: JudgedOn,
    /// What a reader should know, such as that the subject is software on this GPU, or why the CPU judged it.
    /// `diff` ignores it.
    #[serde(default)]
    pub note: String,
    /// How the subject of a matrix product was measured to add. `diff` compares it.
    #[serde(default)]
    pub accumulation: String,
    /// The Python packages that its subjects ran on, such as `numpy 2.3.1, torch 2.11.0`.
    #[serde(default)]
    pub versions: String,
    /// It is `None` unless a report's outline has dropped its rows.
    #[serde(skip)]
    pub outlined: Option<Outlined>,
}

/// What a sweep's rows showed before they were dropped. Each field is the result of the sweep's method of that name.
#[derive(Clone, Debug, PartialEq)]
pub struct Outlined {
    pub advice: Option<Advice>,
    pub passes_preset: bool,
    pub nearer_side: Option<String>,
}

/// Where results were compared with the reference. It never changes a tally, and `diff` ignores it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JudgedOn {
    #[default]
    Cpu,
    #[serde(rename = "card")]
    Gpu,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutcomeCount {
    pub outcome: String,
    pub count: u64,
    pub forbidden: bool,
}

impl Findings {
    pub fn add_note(&mut self, note: Option<String>) {
        let Some(note) = note else { return };
        self.note = if self.note.is_empty() { note } else { format!("{note}; {}", self.note) };
    }

    /// Records these packages, each of which is a name, a space and a version.
    pub fn with_versions<'a>(self, packages: impl IntoIterator<Item = &'a String>) -> Self {
        let packages: BTreeSet<&str> = packages.into_iter().map(String::as_str).collect();
        Self { versions: Vec::from_iter(packages).join(", "), ..self }
    }

    /// The version of each package that a report shows. It is empty for one that was not used.
    pub fn version_settings(&self) -> [(Setting, String); 4] {
        let packages = [
            (Setting::PyTorch, "torch "),
            (Setting::Triton, "triton "),
            (Setting::Jax, "jax "),
            (Setting::NumPy, "numpy "),
        ];
        packages.map(|(setting, name)| {
            let versions: Vec<&str> = self.versions.split(", ").filter_map(|own| own.strip_prefix(name)).collect();
            (setting, versions.join(", "))
        })
    }

    /// Says that the checks passed without meeting what they are there to test, which keeps the run from passing.
    pub fn leave_undecided(&mut self, why: &str) {
        self.tally.counts.undecided = self.tally.counts.inputs;
        self.inconclusive = Some(why.into());
    }

    /// Whether it counts what a whole run of the sweep must. Only a stated doubt excuses counting less.
    pub fn covers(&self, label: &Label) -> bool {
        let inputs = self.tally.counts.settled();
        inputs == label.planned || inputs < label.planned && self.inconclusive.is_some()
    }
}

impl From<Tally> for Findings {
    fn from(tally: Tally) -> Self {
        Self { tally, ..Self::default() }
    }
}
