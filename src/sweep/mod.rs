//! Running a subject over a domain and counting what differs. Nothing here knows of CUDA or files.

mod bulk;
mod checker;
mod domain;
mod engine;
mod further;
mod judge;
mod placed;
mod range;
mod recorder;
mod rule;
mod sample;
mod source;
mod tally;

pub use checker::Sides;
pub use domain::Domain;
pub use engine::{Engine, Evaluation};
pub use further::{Answer, Further, Placement};
pub use judge::{Judge, Waiver};
pub use range::InputRange;
pub use recorder::Recorder;
pub use rule::{Class, Rule};
pub use sample::Sample;
pub use source::{Direct, Results, Slot, Source};
pub use tally::{Counts, Mismatch, REGION_BITS, Tally, Tile, Verdict, WaiverHits};
