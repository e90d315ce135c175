//! The record of what a run's processes had loaded, which `--resume` and `merge` hold later work to.
//!
//! A code hash covers what is known before a sweep runs. This record adds what came later, such as a module that a
//! function imports or a library that it opens.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::hash;

pub type LoadedSet = BTreeSet<Loaded>;

/// Machines of one run may differ in what is under these folders, unless a code hash covers it.
const SYSTEM_FOLDERS: [&str; 4] = ["/usr", "/lib", "/lib64", "/etc"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LoadedKind {
    File,
    /// An environment variable that decides which files are found.
    Variable,
    /// Something that ran and could not be hashed. It never counts as unchanged.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Loaded {
    pub kind: LoadedKind,
    /// A file's path, a variable's name, or a description of what is unknown.
    pub name: String,
    /// A file's path from the run's working folder, or empty if it lies outside.
    pub relative: String,
    pub hash: String,
    /// For a file so large that only its ends are hashed, its modification time in nanoseconds. Otherwise 0.
    pub modified: i64,
}

impl Loaded {
    /// The file as it is now.
    pub fn file(path: &Path) -> Self {
        let (Ok(stat), Ok(hash)) = (fs::metadata(path), hash::of_dependency(path)) else {
            return Self::unknown(format!("{}, which could not be read", path.display()));
        };
        let working_folder = std::env::current_dir().ok();
        let relative = working_folder.and_then(|folder| path.strip_prefix(folder).ok());
        let modified = stat.mtime().wrapping_mul(1_000_000_000).wrapping_add(stat.mtime_nsec());
        Self {
            kind: LoadedKind::File,
            name: path.display().to_string(),
            relative: relative.map(|path| path.display().to_string()).unwrap_or_default(),
            hash,
            modified: if stat.len() > hash::MOST_READ_WHOLE { modified } else { 0 },
        }
    }

    /// The variable as it is now. Only a hash of its value is kept.
    pub fn variable(name: &str) -> Self {
        let hash = hash::of([std::env::var_os(name).unwrap_or_default().as_bytes()]);
        Self { kind: LoadedKind::Variable, name: name.into(), relative: String::new(), hash, modified: 0 }
    }

    pub fn unknown(description: impl Into<String>) -> Self {
        let name = description.into();
        Self { kind: LoadedKind::Unknown, name, relative: String::new(), hash: String::new(), modified: 0 }
    }

    /// A file that changed between its loading and its hashing, so that the hash would not be of what ran.
    pub fn replaced(path: &Path) -> Self {
        Self::unknown(format!("{}, which changed or was removed while it was in use", path.display()))
    }

    /// Why this may no longer be what it was, if there is any reason.
    pub fn doubt(&self) -> Option<String> {
        let name = &self.name;
        match self.kind {
            LoadedKind::Unknown => Some(format!("there is no hash of {name}")),
            LoadedKind::Variable => (Self::variable(name) != *self).then(|| format!("{name} has changed")),
            LoadedKind::File => {
                // A project may have been moved or copied, so the file is looked for from the working folder too.
                let places = [name, &self.relative].map(Path::new);
                let found: Vec<&Path> = places.into_iter().filter(|place| place.exists()).collect();
                if found.is_empty() {
                    return Some(format!("{name}, which the run loaded, is gone"));
                }
                let changed = found.into_iter().find(|place| !self.has_contents_of(&Self::file(place)))?;
                Some(format!("{}, which the run loaded, has changed", changed.display()))
            }
        }
    }

    fn has_contents_of(&self, other: &Self) -> bool {
        self.hash == other.hash && self.modified == other.modified
    }

    /// The name by which all shards of a run know this file, if they must agree on its contents.
    pub fn shared_name(&self) -> Option<&str> {
        let of_system = SYSTEM_FOLDERS.iter().any(|folder| Path::new(&self.name).starts_with(folder));
        let name = if self.relative.is_empty() { &self.name } else { &self.relative };
        (self.kind == LoadedKind::File && !of_system).then_some(name)
    }
}
