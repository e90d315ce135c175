//! Running a subject over a domain and counting what differs. Nothing here knows of CUDA or files.

mod bulk;
mod checker;
mod domain;
mod engine;
mod judge;
mod range;
mod recorder;
mod rule;
mod source;
mod tally;

pub use domain::Domain;
pub use engine::Engine;
pub use judge::{Judge, Waiver};
pub use range::InputRange;
pub use recorder::Recorder;
pub use rule::{Class, Rule};
pub use source::{Direct, Slot, Source};
pub use tally::{Counts, Mismatch, REGION_BITS, Tally, Tile, Verdict};
