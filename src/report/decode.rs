//! Reads a Parquet file as a stream of serde rows. The file is held compressed, and decoded one batch at a time.

use std::cell::Cell;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Once;

use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use serde::de::DeserializeOwned;

use super::checksum;
use crate::{Error, Result};

/// A batch is small, so that a jump to a sweep with few rows decodes few others.
const BATCH_ROWS: usize = 2048;
const MAGIC: &[u8] = b"PAR1";

/// Reads the columns that `T` names, and ignores any others.
pub fn read_table<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    ParquetFile::open(path)?.rows()
}

/// Whether any row passes `test`. Only these columns are decoded, and `T` may name no others.
pub fn any_row<T: DeserializeOwned>(path: &Path, columns: &[&str], test: impl Fn(T) -> bool) -> Result<bool> {
    let mut cursor = ParquetFile::open(path)?.cursor()?.only_columns(columns);
    while let Some(row) = cursor.next_row()? {
        if test(row) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The bytes of a Parquet file, which match its checksum if it has one. A clone shares them.
#[derive(Clone)]
pub(super) struct ParquetFile {
    path: PathBuf,
    bytes: Bytes,
    pub has_checksum: bool,
}

impl ParquetFile {
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|cause| Error::bad_file(path, cause))?;
        let is_intact = checksum::matches(&bytes);
        let file = Self { path: path.into(), bytes: bytes.into(), has_checksum: is_intact.is_some() };
        if !file.bytes.starts_with(MAGIC) || !file.bytes.ends_with(MAGIC) {
            return Err(file.unreadable("it does not begin and end as a Parquet file does"));
        }
        if is_intact == Some(false) {
            return Err(Error::bad_file(path, "damaged: its bytes do not match its checksum"));
        }
        Ok(file)
    }

    /// Decodes all rows at once, which suits only a small file.
    pub fn rows<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        let mut cursor = self.cursor()?;
        std::iter::from_fn(|| cursor.next_row().transpose()).collect()
    }

    /// Gives a cursor at the first row.
    pub fn cursor<T: DeserializeOwned>(&self) -> Result<Cursor<T>> {
        let metadata = self.blame_for_failure(|| ArrowReaderMetadata::load(&self.bytes, Default::default()))?;
        Ok(Cursor {
            file: self.clone(),
            metadata,
            columns: ProjectionMask::all(),
            batches: None,
            decoded: Vec::new().into_iter(),
            position: 0,
        })
    }

    /// Takes a step of decoding, and blames this file for an error or a panic in it.
    fn blame_for_failure<T, E: std::fmt::Display>(
        &self,
        step: impl FnOnce() -> std::result::Result<T, E>,
    ) -> Result<T> {
        self.blame_for_panic(step)?.map_err(|cause| self.unreadable(cause))
    }

    fn blame_for_panic<T>(&self, step: impl FnOnce() -> T) -> Result<T> {
        without_panic(step).ok_or_else(|| self.unreadable("it cannot be decoded"))
    }

    fn unreadable(&self, cause: impl std::fmt::Display) -> Error {
        Error::bad_file(&self.path, format!("truncated, damaged or not Parquet ({cause})"))
    }
}

/// A place among a file's rows. Reading on from it is cheap, and a jump starts the decoder again.
pub(super) struct Cursor<T> {
    file: ParquetFile,
    metadata: ArrowReaderMetadata,
    columns: ProjectionMask,
    /// The decoder, which is started at `position` when a row is first needed.
    batches: Option<ParquetRecordBatchReader>,
    /// What is left of the latest batch.
    decoded: std::vec::IntoIter<T>,
    /// The number of the next row.
    position: usize,
}

impl<T: DeserializeOwned> Cursor<T> {
    /// Leaves all other columns undecoded. A file that lacks one of these is decoded whole, which names the lack.
    pub fn only_columns(mut self, names: &[&str]) -> Self {
        let indices: Option<Vec<usize>> = names.iter().map(|name| self.metadata.schema().index_of(name).ok()).collect();
        let mask = |indices| without_panic(|| ProjectionMask::roots(self.metadata.parquet_schema(), indices));
        self.columns = indices.and_then(mask).unwrap_or_else(ProjectionMask::all);
        self
    }

    /// Gives `None` at the end of the file, or an error if the file had fewer rows than its footer says.
    pub fn next_row(&mut self) -> Result<Option<T>> {
        while self.decoded.len() == 0 {
            match self.next_batch()? {
                Some(rows) => self.decoded = rows.into_iter(),
                None if self.position as i64 == self.promised_rows() => return Ok(None),
                None => return Err(self.miscounted()),
            }
        }
        self.position += 1;
        Ok(self.decoded.next())
    }

    /// Hands the rows that have these numbers to `take`.
    pub fn read(&mut self, rows: Range<usize>, mut take: impl FnMut(T) -> Result<()>) -> Result<()> {
        self.seek(rows.start)?;
        for _ in rows {
            take(self.expect_row()?)?;
        }
        if self.position as i64 == self.promised_rows() && self.next_row()?.is_some() {
            return Err(self.miscounted());
        }
        Ok(())
    }

    fn seek(&mut self, row: usize) -> Result<()> {
        let is_just_ahead = (self.position..self.position + 2 * BATCH_ROWS).contains(&row);
        if !is_just_ahead {
            self.batches = None;
            self.decoded = Vec::new().into_iter();
            self.position = row;
        }
        while self.position < row {
            self.expect_row()?;
        }
        Ok(())
    }

    fn expect_row(&mut self) -> Result<T> {
        self.next_row()?.ok_or_else(|| self.miscounted())
    }

    fn next_batch(&mut self) -> Result<Option<Vec<T>>> {
        let batches = match self.batches.take() {
            Some(batches) => batches,
            None => self.start_decoder()?,
        };
        let batches = self.batches.insert(batches);
        let Some(batch) = self.file.blame_for_failure(|| batches.next().transpose())? else { return Ok(None) };
        let rows = self.file.blame_for_panic(|| serde_arrow::from_record_batch(&batch))?;
        rows.map(Some).map_err(|cause| {
            Error::bad_file(&self.file.path, format!("not a table of an ulpsweep report ({})", cause.message()))
        })
    }

    fn start_decoder(&self) -> Result<ParquetRecordBatchReader> {
        self.file.blame_for_failure(|| {
            let builder =
                ParquetRecordBatchReaderBuilder::new_with_metadata(self.file.bytes.clone(), self.metadata.clone())
                    .with_projection(self.columns.clone())
                    .with_batch_size(BATCH_ROWS);
            // With an offset the decoder trusts the footer's counts, which a read from the start is there to check.
            if self.position == 0 { builder.build() } else { builder.with_offset(self.position).build() }
        })
    }

    fn promised_rows(&self) -> i64 {
        self.metadata.metadata().file_metadata().num_rows()
    }

    fn miscounted(&self) -> Error {
        self.file.unreadable(format!("it has {} rows, and its footer says {}", self.position, self.promised_rows()))
    }
}

/// The Parquet decoder panics on some damaged files. This gives `None` for such a panic, and prints nothing.
fn without_panic<T>(decode: impl FnOnce() -> T) -> Option<T> {
    thread_local!(static DECODING: Cell<bool> = const { Cell::new(false) });
    static QUIETEN: Once = Once::new();
    QUIETEN.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !DECODING.get() {
                usual(panic);
            }
        }));
    });
    DECODING.set(true);
    // A panic ends the reading of the file, so nothing that it left half changed is used again.
    let decoded = panic::catch_unwind(AssertUnwindSafe(decode));
    DECODING.set(false);
    decoded.ok()
}

#[cfg(test)]
mod tests {
    use arrow_schema::Field;
    use serde::{Deserialize, Serialize};

    use super::*;
    use crate::report::{Row, write_table};

    #[derive(Serialize, Deserialize)]
    struct Numbered {
        number: usize,
    }

    impl Row for Numbered {
        const FILE: &str = "numbered.parquet";

        fn fields() -> Vec<Field> {
            Self::fields_of::<Self>()
        }
    }

    #[test]
    fn a_cursor_reads_any_rows_in_any_order_and_holds_one_batch() {
        const ROW_GROUP: usize = 1 << 20;
        const END: usize = ROW_GROUP + 3 * BATCH_ROWS;
        let folder = tempfile::tempdir().unwrap();
        write_table(folder.path(), (0..END).map(|number| Numbered { number })).unwrap();
        let file = ParquetFile::open(&folder.path().join(Numbered::FILE)).unwrap();
        let mut cursor = file.cursor::<Numbered>().unwrap();
        for rows in [0..3, 3..5000, 5100..5101, ROW_GROUP - 2..ROW_GROUP + 2, 7..9, END - 3000..END, 0..1] {
            let mut numbers = Vec::new();
            let take = |row: Numbered| {
                numbers.push(row.number);
                Ok(())
            };
            cursor.read(rows.clone(), take).unwrap();
            assert!(numbers.into_iter().eq(rows) && cursor.decoded.len() < BATCH_ROWS);
        }
        assert!(cursor.read(END - 1..END + 1, |_| Ok(())).is_err());
    }
}
