//! Keeps each finished sweep, or part of a long one, while a run is under way, so that `--resume` need not repeat it.

use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::report::{LoadedSet, Report, Run, SweepResult, WaiverUse};
use crate::{Error, Result, hash};

pub const FOLDER: &str = ".journal";
const STATE: &str = "run";
const CARRIED: &str = "carried";

pub struct Journal {
    folder: PathBuf,
    pub state: State,
    pub carried: Carried,
    /// The parts that had finished when the journal was opened.
    parts: Vec<SweepResult>,
}

/// What all results in the journal depend on.
#[derive(Serialize, Deserialize)]
pub struct State {
    pub run: Run,
    /// The code hash of each sweep as the run began, or empty where it had none.
    pub code_hashes: Vec<String>,
    pub loaded: LoadedSet,
}

/// The results of a complete report, when its other sweeps are run again.
#[derive(Default, Serialize, Deserialize)]
pub struct Carried {
    pub sweeps: Vec<SweepResult>,
    /// A report has only the totals of what each waiver covered, so those are carried with the sweeps.
    pub waivers: Vec<WaiverUse>,
}

impl State {
    pub fn of(report: &Report) -> Self {
        let code_hashes = report.sweeps.iter().map(|sweep| sweep.code_hash.clone()).collect();
        Self { run: report.run.clone(), code_hashes, loaded: report.loaded.clone() }
    }
}

impl Journal {
    /// Begins a journal in a report's folder, in place of any that is there.
    pub fn begin(report_folder: &Path, state: State, carried: Carried) -> Result<Self> {
        Self::discard(report_folder);
        let journal = Self { folder: report_folder.join(FOLDER), state, carried, parts: Vec::new() };
        fs::create_dir(&journal.folder).map_err(|cause| Error::write(&journal.folder, cause))?;
        journal.write(CARRIED, &journal.carried)?;
        journal.write(STATE, &journal.state)?;
        Ok(journal)
    }

    /// The journal in a report's folder, if there is one that can be read.
    pub fn find(report_folder: &Path) -> Option<Self> {
        let folder = report_folder.join(FOLDER);
        let state = read(&folder.join(STATE))?;
        let carried = read(&folder.join(CARRIED)).unwrap_or_default();
        let entries = fs::read_dir(&folder).ok()?.flatten();
        let of_parts = entries.filter(|entry| entry.file_name().as_encoded_bytes()[0].is_ascii_digit());
        let parts = of_parts.filter_map(|entry| read(&entry.path())).collect();
        Some(Self { folder, state, carried, parts })
    }

    pub fn discard(report_folder: &Path) {
        fs::remove_dir_all(report_folder.join(FOLDER)).ok();
    }

    /// Every result that resuming would keep.
    pub fn results(&self) -> impl Iterator<Item = &SweepResult> {
        self.carried.sweeps.iter().chain(&self.parts)
    }

    /// The earlier result for just these tiles of this sweep.
    pub fn recall(&self, wanted: &SweepResult) -> Option<SweepResult> {
        self.results().find(|done| done.position == wanted.position && done.tiles == wanted.tiles).cloned()
    }

    /// Keeps a part, with what was loaded by its end. One that reached no verdict is left out, so that resuming
    /// tries it again.
    pub fn record(&mut self, part: &SweepResult, loaded: LoadedSet) -> Result<()> {
        // The files come first, so that a kill never leaves a result without them.
        if !loaded.is_subset(&self.state.loaded) {
            self.state.loaded.extend(loaded);
            self.write(STATE, &self.state)?;
        }
        if part.stop.is_some() {
            return Ok(());
        }
        self.write(&format!("{}-{}", part.position, part.tiles.start), part)
    }

    pub fn close(self) -> Result<()> {
        fs::remove_dir_all(&self.folder).map_err(|cause| Error::write(self.folder, cause))
    }

    /// An entry is replaced in one step, and ends in its own hash. One that is damaged reads as absent.
    fn write(&self, name: &str, entry: &impl Serialize) -> Result<()> {
        let path = self.folder.join(name);
        let draft = self.folder.join("draft");
        let mut bytes = rmp_serde::to_vec_named(entry).map_err(|cause| Error::write(&path, cause))?;
        bytes.extend(hash::of([&bytes]).into_bytes());
        fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, &path)).map_err(|cause| Error::write(path, cause))
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let bytes = fs::read(path).ok()?;
    let (entry, seal) = bytes.split_last_chunk::<32>()?;
    (hash::of([entry]).as_bytes() == seal).then(|| rmp_serde::from_slice(entry).ok())?
}
