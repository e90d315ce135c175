//! Running a subject over a domain and counting what differs. Nothing here knows of CUDA or files.

mod checker;
mod domain;
mod engine;
mod judge;
mod rule;
mod source;
mod tally;

pub use domain::{Domain, InputRange};
pub use engine::Engine;
pub use judge::{Judge, Waiver};
pub use rule::{Class, Rule};
pub use source::{Direct, Slot, Source};
pub use tally::{Counts, Mismatch, REGION_BITS, Recorder, Tally, Tile, Verdict, mix};
