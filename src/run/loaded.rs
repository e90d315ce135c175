//! In the worker: finds out which files it and its Python interpreters have loaded, and hashes each of them once.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::backend::host::{PythonFile, PythonLoaded};
use crate::backend::{Backend, Needs};
use crate::modules::Sweep;
use crate::report::{Loaded, LoadedSet};

/// With other values of these, the same name may lead to another file.
const LOADER_VARIABLES: [&str; 2] = ["LD_LIBRARY_PATH", "LD_PRELOAD"];
const PYTHON_VARIABLES: [&str; 2] = ["PYTHONPATH", "ULPSWEEP_PYTHON"];

pub struct Watch {
    backend: &'static Backend,
    /// The mapped files that have been hashed.
    known: HashSet<PathBuf>,
    /// What the supervisor has not been told yet.
    news: LoadedSet,
}

impl Watch {
    pub fn new(backend: &'static Backend) -> Self {
        Self { backend, known: HashSet::new(), news: LoadedSet::new() }
    }

    /// Does some work of these sweeps. A library that they load and unload again leaves only a count behind.
    pub fn during<T>(&mut self, sweeps: &[&dyn Sweep], work: impl FnOnce() -> T) -> T {
        // CUDA unloads libraries of its own.
        let on_host = sweeps.iter().all(|sweep| sweep.needs() == Needs::NOTHING && !sweep.opens_gpu(self.backend));
        let before = self.backend.host.unloads();
        let result = work();
        if on_host && self.backend.host.unloads() != before {
            self.news.insert(Loaded::unknown("a library that a subject opened and closed again"));
        }
        result
    }

    /// What has been loaded since the last call.
    pub fn take_news(&mut self) -> LoadedSet {
        self.news.extend(LOADER_VARIABLES.map(Loaded::variable));
        // The loader's names come first: one that was loaded meanwhile is then still in the map.
        let names = self.backend.host.loaded_files();
        match fs::read("/proc/self/maps") {
            Ok(maps) => self.add_own(names, &Mapped::parse(&String::from_utf8_lossy(&maps))),
            Err(cause) => _ = self.news.insert(Loaded::unknown(format!("the worker's libraries ({cause})"))),
        }
        for answer in self.backend.host.newly_loaded_by_python() {
            match answer {
                Ok(loaded) => self.add_python(loaded),
                Err(cause) => _ = self.news.insert(Loaded::unknown(format!("Python's modules ({cause})"))),
            }
        }
        std::mem::take(&mut self.news)
    }

    /// The loader's name for a library may be a symbolic link, which can be pointed elsewhere, so it is kept too.
    fn add_own(&mut self, names: Vec<PathBuf>, mapped: &Mapped) {
        let new: Vec<PathBuf> = names.into_iter().filter(|name| self.known.insert(name.clone())).collect();
        self.news.par_extend(new.par_iter().map(|name| {
            let is_what_ran = name.canonicalize().is_ok_and(|file| mapped.present.contains(&file));
            if is_what_ran { Loaded::file(name) } else { Loaded::replaced(name) }
        }));
        // The program's version is part of the environment, and the hash of a built-in subject covers its code.
        if let Ok(program) = fs::read_link("/proc/self/exe") {
            self.known.insert(program.to_string_lossy().trim_end_matches(Mapped::DELETED).into());
        }
        self.add_mapped(mapped);
    }

    fn add_python(&mut self, loaded: PythonLoaded) {
        self.news.extend(PYTHON_VARIABLES.map(Loaded::variable));
        self.news.extend(loaded.unknown.into_iter().map(Loaded::unknown));
        self.news.par_extend(loaded.files.par_iter().map(python_file));
        self.add_mapped(&Mapped::parse(&loaded.maps));
    }

    fn add_mapped(&mut self, mapped: &Mapped) {
        let present: Vec<&PathBuf> = mapped.present.iter().filter(|&path| self.known.insert(path.clone())).collect();
        self.news.par_extend(present.into_par_iter().map(|path| Loaded::file(path)));
        let deleted = mapped.deleted.iter().filter(|&path| self.known.insert(path.clone()));
        self.news.extend(deleted.map(|path| Loaded::replaced(path)));
    }
}

/// The change time is read after the hash is taken, so an edit at any moment since Python read the file shows.
fn python_file(file: &PythonFile) -> Loaded {
    let loaded = Loaded::file(&file.path);
    let changed = fs::metadata(&file.path).ok().map(|stat| stat.ctime() * 1_000_000_000 + stat.ctime_nsec());
    if changed == Some(file.changed) { loaded } else { Loaded::replaced(&file.path) }
}

/// The files that a process has mapped privately, as the loader maps libraries.
#[derive(Debug, Default, PartialEq)]
struct Mapped {
    present: BTreeSet<PathBuf>,
    /// Those that have since been removed, or replaced by another file of the same name.
    deleted: BTreeSet<PathBuf>,
}

impl Mapped {
    const DELETED: &str = " (deleted)";
    /// Memory and devices that look like files, and the system's locales, which hold no code.
    const IGNORED: [&str; 7] = ["/memfd:", "/dev/", "/proc/", "/sys/", "/SYSV", "/anon_hugepage", "/usr/lib/locale/"];

    /// Each line of `/proc/PID/maps` has addresses, permissions, an offset, a device, an inode, and then any path.
    fn parse(maps: &str) -> Self {
        let mut mapped = Self::default();
        for line in maps.lines() {
            let private = line.split(' ').nth(1).is_some_and(|permissions| permissions.ends_with('p'));
            let path = line.splitn(6, ' ').nth(5).unwrap_or_default().trim_start();
            if !private || !path.starts_with('/') || Self::IGNORED.iter().any(|start| path.starts_with(start)) {
                continue;
            }
            match path.strip_suffix(Self::DELETED) {
                Some(path) => mapped.deleted.insert(Path::new(path).into()),
                None => mapped.present.insert(path.into()),
            };
        }
        mapped
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_private_mappings_of_real_files_count() {
        let mapped = Mapped::parse(
            "1000-2000 r-xp 00000000 08:01 11       /opt/my libs/a.so\n\
             2000-3000 r--p 00000000 08:01 12       /opt/b.so (deleted)\n\
             3000-4000 r--s 00000000 08:01 13       /data/table.npy\n\
             4000-5000 r-xp 00000000 00:01 14       /memfd:ulpsweep (deleted)\n\
             5000-6000 rw-p 00000000 00:00 0        [heap]\n\
             6000-7000 rw-p 00000000 00:00 0",
        );
        let expected = Mapped { present: ["/opt/my libs/a.so".into()].into(), deleted: ["/opt/b.so".into()].into() };
        assert_eq!(mapped, expected);
    }
}
