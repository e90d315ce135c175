//! The rows that describe a whole run: the run itself, its waivers, and what it had loaded.

use arrow_schema::{DataType, Field, TimeUnit};
use serde::{Deserialize, Serialize};

use super::text_column;
use crate::report::{Environment, Loaded, Row, Run, WaiverUse};

impl Row for Run {
    const FILE: &str = "run.parquet";

    fn fields() -> Vec<Field> {
        let integer = |name| Field::new(name, DataType::Int64, false);
        let own = [
            text_column("run_id"),
            integer("schema_version"),
            Field::new("time", DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())), false),
            text_column("command"),
            Field::new("complete", DataType::Boolean, false),
            Field::new("seconds", DataType::Float64, false),
            integer("shard"),
            integer("shards"),
            text_column("plan_hash"),
            integer("plan_sweeps"),
        ];
        [own.into(), Self::fields_of::<Environment>()].concat()
    }
}

#[derive(Serialize, Deserialize)]
pub struct WaiverRow {
    pub run_id: String,
    #[serde(flatten)]
    pub waiver: WaiverUse,
}

impl Row for WaiverRow {
    const FILE: &str = "waivers.parquet";

    fn fields() -> Vec<Field> {
        [vec![text_column("run_id")], Self::fields_of::<WaiverUse>()].concat()
    }
}

#[derive(Serialize, Deserialize)]
pub struct LoadedRow {
    pub run_id: String,
    #[serde(flatten)]
    pub loaded: Loaded,
}

impl Row for LoadedRow {
    const FILE: &str = "loaded.parquet";

    fn fields() -> Vec<Field> {
        [vec![text_column("run_id")], Self::fields_of::<Loaded>()].concat()
    }
}
