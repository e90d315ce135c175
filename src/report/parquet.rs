//! Tables of serde rows, to and from Parquet.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::file::properties::WriterProperties;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_arrow::schema::{SchemaLike, TracingOptions};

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
    let (path, draft) = (folder.join(R::FILE), folder.join(format!(".{}.tmp", R::FILE)));
    let written = write_file(&draft, rows.into_iter()).and_then(|()| Ok(std::fs::rename(&draft, &path)?));
    written.map_err(|cause| {
        std::fs::remove_file(&draft).ok();
        Error::write(path, cause)
    })
}

fn write_file<R: Row>(path: &Path, mut rows: impl Iterator<Item = R>) -> std::result::Result<(), Failure> {
    let schema = Arc::new(Schema::new(R::fields()));
    let mut properties = WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default()));
    // Rows are sorted by input, so bit columns shrink most as differences.
    for field in schema.fields().iter().filter(|field| field.data_type() == &DataType::Int64) {
        properties = properties
            .set_column_dictionary_enabled(field.name().clone().into(), false)
            .set_column_encoding(field.name().clone().into(), Encoding::DELTA_BINARY_PACKED);
    }
    let mut writer = ArrowWriter::try_new(File::create(path)?, schema.clone(), Some(properties.build()))?;
    loop {
        let batch: Vec<R> = rows.by_ref().take(BATCH_ROWS).collect();
        if batch.is_empty() {
            return Ok(writer.into_inner()?.sync_all()?);
        }
        writer.write(&serde_arrow::to_record_batch(schema.fields(), &batch)?)?;
    }
}

/// Reads the columns that `T` names, and ignores any others.
pub fn read_table<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let file = File::open(path).map_err(|cause| Error::bad_file(path, cause))?;
    let reader =
        ParquetRecordBatchReaderBuilder::try_new(file).and_then(|builder| builder.with_batch_size(BATCH_ROWS).build());
    let damaged =
        |cause: &dyn std::error::Error| Error::bad_file(path, format!("truncated, damaged or not Parquet ({cause})"));
    let mut rows = Vec::new();
    for batch in reader.map_err(|cause| damaged(&cause))? {
        let read = serde_arrow::from_record_batch::<Vec<T>>(&batch.map_err(|cause| damaged(&cause))?);
        rows.extend(read.map_err(|cause| {
            Error::bad_file(path, format!("not a table of an ulpsweep report ({})", cause.message()))
        })?);
    }
    Ok(rows)
}
