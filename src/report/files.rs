//! Opens the files of a stored report, and refuses those that do not belong with its `run.parquet`.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::decode::ParquetFile;
use super::{Row, Run, SCHEMA_VERSION};
use crate::{Error, Result};

/// Files that cannot all be right.
pub(super) struct Disagreement {
    /// The likelier to be damaged comes first.
    pub files: &'static [&'static str],
    pub about: String,
}

/// A folder whose `run.parquet` has been read. Its other files are held to that one.
pub(super) struct ReportFiles {
    folder: PathBuf,
    pub run: Run,
    /// Either every file has a checksum or none has, so damage to one file cannot turn the checks off.
    pub has_checksums: bool,
}

impl ReportFiles {
    pub fn open(folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            schema_version: u64,
        }
        let path = folder.join(Run::FILE);
        if !path.exists() {
            let unfinished = "not a finished ulpsweep report: it has no run.parquet";
            return Err(Error::bad_file(folder, if folder.is_dir() { unfinished } else { "no such report folder" }));
        }
        let file = ParquetFile::open(&path)?;
        // The version is read alone first, since a newer one may have other columns.
        for Version { schema_version } in file.rows()? {
            if schema_version > SCHEMA_VERSION.into() {
                let cause = format!(
                    "its schema version is {schema_version}, and this ulpsweep reads up to {SCHEMA_VERSION}; upgrade it"
                );
                return Err(Error::bad_file(&path, cause));
            }
            if schema_version != 1 && !file.has_checksum {
                return Err(lacks_checksum(&path));
            }
        }
        let [run] = <[Run; 1]>::try_from(file.rows()?)
            .map_err(|rows| Error::bad_file(&path, format!("it has {} rows, not 1", rows.len())))?;
        Ok(Self { folder: folder.into(), run, has_checksums: file.has_checksum })
    }

    pub fn file(&self, name: &str) -> Result<ParquetFile> {
        let path = self.folder.join(name);
        let file = ParquetFile::open(&path)?;
        if self.has_checksums && !file.has_checksum {
            return Err(lacks_checksum(&path));
        }
        if file.has_checksum && !self.has_checksums {
            let cause = "it does not belong with the run.parquet beside it, which has no checksum and may be damaged";
            return Err(Error::bad_file(&path, cause));
        }
        Ok(file)
    }

    /// Reads a small file whole. All of its rows must be of this run.
    pub fn rows<R: Row + DeserializeOwned>(&self, run_id: fn(&R) -> &str) -> Result<Vec<R>> {
        let rows: Vec<R> = self.file(R::FILE)?.rows()?;
        for row in &rows {
            self.check_run_id(R::FILE, run_id(row))?;
        }
        Ok(rows)
    }

    pub fn check_run_id(&self, file: &str, run_id: &str) -> Result<()> {
        if run_id == self.run.run_id {
            return Ok(());
        }
        let cause = format!("it does not belong with the run.parquet beside it (its run is {run_id})");
        Err(Error::bad_file(&self.folder.join(file), cause))
    }

    /// Blames a file for having the wrong number of rows for `what`.
    pub fn miscounted(&self, file: &str, what: &str) -> Error {
        Error::bad_file(&self.folder.join(file), format!("rows are missing or doubled for {what}"))
    }

    pub fn refuse(&self, Disagreement { files, about }: Disagreement) -> Error {
        let cause = match files[1..].join(" or ") {
            others if others.is_empty() => format!("damaged: it contradicts itself about {about}"),
            others => format!("it or {others} is damaged: they disagree about {about}"),
        };
        Error::bad_file(&self.folder.join(files[0]), cause)
    }
}

fn lacks_checksum(path: &Path) -> Error {
    Error::bad_file(path, "damaged, or written by another program: it has no checksum")
}
