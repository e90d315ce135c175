//! Tables of serde rows, to and from Parquet.

use std::cell::Cell;
use std::fs::File;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};

use arrow_schema::{DataType, Field, FieldRef, Schema};
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_arrow::schema::{SchemaLike, TracingOptions};

use super::checksum::{self, Checksum};
use crate::{Error, Result};

const BATCH_ROWS: usize = 1 << 16;
const MAGIC: &[u8] = b"PAR1";

type Failure = Box<dyn std::error::Error>;

/// A row of one of a report's files.
pub trait Row: Serialize {
    const FILE: &str;

    fn fields() -> Vec<Field>;

    /// The columns of a struct that has no flattened field. Integers become Int64, since unsigned ones
    /// wrap in data frames, and enums become text.
    fn fields_of<T: DeserializeOwned>() -> Vec<Field> {
        let options = TracingOptions::default().enums_without_data_as_strings(true).from_type_budget(1000);
        let traced = Vec::<FieldRef>::from_type::<T>(options).expect("a row is a struct of plain values");
        let plain = |data_type: &DataType| match data_type {
            DataType::Boolean | DataType::Float64 => data_type.clone(),
            _ if data_type.is_integer() => DataType::Int64,
            _ => DataType::Utf8,
        };
        traced.iter().map(|field| Field::new(field.name(), plain(field.data_type()), field.is_nullable())).collect()
    }
}

/// Replaces the table in `folder` in one step: a reader sees the old file or the new, never a part.
pub fn write_table<R: Row>(folder: &Path, rows: impl IntoIterator<Item = R>) -> Result<()> {
    let path = folder.join(R::FILE);
    let draft = folder.join(format!(".{}.tmp", R::FILE));
    let written = write_file(&draft, rows.into_iter()).and_then(|()| Ok(std::fs::rename(&draft, &path)?));
    written.map_err(|cause| {
        std::fs::remove_file(&draft).ok();
        Error::write(path, cause)
    })
}

fn write_file<R: Row>(path: &Path, mut rows: impl Iterator<Item = R>) -> std::result::Result<(), Failure> {
    let schema = Arc::new(Schema::new(R::fields()));
    // The default encodings are the ones that every reader knows. fastparquet misreads deltas without a word.
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_key_value_metadata(Some(vec![checksum::blank_entry()]));
    let mut writer = ArrowWriter::try_new(Vec::new(), schema.clone(), Some(properties.build()))?;
    loop {
        let batch: Vec<R> = rows.by_ref().take(BATCH_ROWS).collect();
        if batch.is_empty() {
            break;
        }
        writer.write(&serde_arrow::to_record_batch(schema.fields(), &batch)?)?;
    }
    let mut bytes = writer.into_inner()?;
    checksum::fill_in(&mut bytes);
    let mut file = File::create(path)?;
    file.write_all(&bytes)?;
    Ok(file.sync_all()?)
}

/// Reads the columns that `T` names, and ignores any others.
pub fn read_table<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    Table::open(path)?.rows()
}

/// The bytes of a Parquet file, which match its checksum if it has one.
pub(super) struct Table {
    path: PathBuf,
    bytes: Bytes,
    pub has_checksum: bool,
}

impl Table {
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|cause| Error::bad_file(path, cause))?;
        let checksum = checksum::check(&bytes);
        let table = Self { path: path.into(), bytes: bytes.into(), has_checksum: checksum == Checksum::Right };
        if !table.bytes.starts_with(MAGIC) || !table.bytes.ends_with(MAGIC) {
            return Err(table.unreadable("it does not begin and end as a Parquet file does"));
        }
        if checksum == Checksum::Wrong {
            return Err(Error::bad_file(path, "damaged: its bytes do not match its checksum"));
        }
        Ok(table)
    }

    pub fn rows<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        without_panic(|| self.decode()).unwrap_or_else(|| Err(self.unreadable("it cannot be decoded")))
    }

    fn decode<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        let builder =
            ParquetRecordBatchReaderBuilder::try_new(self.bytes.clone()).map_err(|cause| self.unreadable(cause))?;
        let promised = builder.metadata().file_metadata().num_rows();
        let mut rows = Vec::new();
        for batch in builder.with_batch_size(BATCH_ROWS).build().map_err(|cause| self.unreadable(cause))? {
            let read = serde_arrow::from_record_batch::<Vec<T>>(&batch.map_err(|cause| self.unreadable(cause))?);
            rows.extend(read.map_err(|cause| {
                Error::bad_file(&self.path, format!("not a table of an ulpsweep report ({})", cause.message()))
            })?);
        }
        if rows.len() as i64 != promised {
            return Err(self.unreadable(format!("it has {} rows, and its footer says {promised}", rows.len())));
        }
        Ok(rows)
    }

    fn unreadable(&self, cause: impl std::fmt::Display) -> Error {
        Error::bad_file(&self.path, format!("truncated, damaged or not Parquet ({cause})"))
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
    // The decoder shares nothing that a panic could leave half changed.
    let decoded = panic::catch_unwind(AssertUnwindSafe(decode));
    DECODING.set(false);
    decoded.ok()
}
