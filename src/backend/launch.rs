//! The three ways to launch a kernel, which `--launch` chooses among.

use serde::{Deserialize, Serialize};

/// A graph is replayed twice, to find a kernel that is right only the first time.
const GRAPH_REPLAYS: usize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Launch {
    /// From the host
    #[default]
    Host,
    /// From a parent kernel (dynamic parallelism)
    Device,
    /// Captured into a CUDA graph, which is replayed twice
    Graph,
}

impl Launch {
    /// How many times work that is submitted once runs.
    pub fn runs(self) -> usize {
        if self == Self::Graph { GRAPH_REPLAYS } else { 1 }
    }
}
