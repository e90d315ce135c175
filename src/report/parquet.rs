//! The columns of a table of serde rows, and writing it as Parquet. `decode.rs` reads it back.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_arrow::schema::{SchemaLike, TracingOptions};

use super::checksum;
use crate::{Error, Result};

const BATCH_ROWS: usize = 1 << 16;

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
    try_write_table(folder, rows.into_iter().map(Ok))
}

/// Does what [`write_table`] does, but writes nothing if one of the rows cannot be made.
pub fn try_write_table<R: Row>(folder: &Path, rows: impl Iterator<Item = Result<R>>) -> Result<()> {
    Draft::write(folder, rows)?.publish()
}

/// A whole table under a hidden name. Its file is removed unless it is published.
pub(super) struct Draft {
    hidden: PathBuf,
    published: PathBuf,
}

impl Draft {
    pub fn write<R: Row>(folder: &Path, rows: impl Iterator<Item = Result<R>>) -> Result<Self> {
        let draft = Self { hidden: folder.join(format!(".{}.tmp", R::FILE)), published: folder.join(R::FILE) };
        write_file(&draft.hidden, rows).map_err(|cause| Error::write(&draft.published, cause))?;
        Ok(draft)
    }

    /// Gives the table its own name, in place of any file that has it.
    pub fn publish(self) -> Result<()> {
        std::fs::rename(&self.hidden, &self.published).map_err(|cause| Error::write(&self.published, cause))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        std::fs::remove_file(&self.hidden).ok();
    }
}

fn write_file<R: Row>(path: &Path, mut rows: impl Iterator<Item = Result<R>>) -> std::result::Result<(), Failure> {
    let schema = Arc::new(Schema::new(R::fields()));
    // The default encodings are the ones that every reader knows. fastparquet misreads deltas without a word.
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_key_value_metadata(Some(vec![checksum::blank_entry()]));
    let mut writer = ArrowWriter::try_new(Vec::new(), schema.clone(), Some(properties.build()))?;
    loop {
        let batch: Vec<R> = rows.by_ref().take(BATCH_ROWS).collect::<Result<_>>()?;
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
