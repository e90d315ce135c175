//! Keeps slow compiles on disk. An entry is only ever a saving: any trouble with it means compiling again.
//!
//! An entry's name is its key. It holds a checksum of the key and the code, and then the code.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use walkdir::WalkDir;

use crate::{Result, hash};

/// Gives the output of `build`, from the cache if it is there. `files_hash` must stand for all files that the build
/// reads, and `inputs` for everything else.
pub fn cached(inputs: &impl Serialize, files_hash: &str, build: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let Some(caches) = dirs::cache_dir() else { return build() };
    let folder = caches.join("ulpsweep");
    let inputs = rmp_serde::to_vec(inputs).map_err(io::Error::other)?;
    let key = hash::of([inputs.as_slice(), files_hash.as_bytes()]);
    if let Some(code) = read(&folder, &key) {
        return Ok(code);
    }
    let code = build()?;
    write(&folder, &key, &code).ok();
    Ok(code)
}

fn checksum(key: &str, code: &[u8]) -> String {
    hash::of([key.as_bytes(), code])
}

/// Gives nothing for an entry that is missing, cut short, changed, or stored under another's name.
fn read(folder: &Path, key: &str) -> Option<Vec<u8>> {
    let entry = fs::read(folder.join(key)).ok()?;
    // The checksum is a hash, as the key is, and so has the same length.
    let (stored, code) = entry.split_at_checked(key.len())?;
    (stored == checksum(key, code).as_bytes()).then(|| code.to_vec())
}

/// The entry appears whole or not at all, since other runs may be reading the folder.
fn write(folder: &Path, key: &str, code: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(checksum(key, code).as_bytes())?;
    file.write_all(code)?;
    file.persist(folder.join(key))?;
    Ok(())
}

/// A hash that changes when any file under `roots` is added, removed, replaced or edited, or when `version` changes.
pub fn hash_of_files(roots: &[PathBuf], version: &str) -> String {
    let files = roots.iter().flat_map(|root| WalkDir::new(root).follow_links(true).sort_by_file_name()).flatten();
    // The change time, unlike the modification time, cannot be set back by a package manager.
    let stamps = files.filter_map(|file| {
        let stat = file.metadata().ok()?;
        Some(format!("{} {} {} {}", file.path().display(), stat.size(), stat.ctime(), stat.ctime_nsec()))
    });
    hash::of(stamps.chain([version.to_owned()]))
}
