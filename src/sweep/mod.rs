//! Running a subject over a domain and counting what differs. Nothing here knows of CUDA or files.
//!
//! A [`Source`] gives results for the inputs of a [`Domain`]. The [`Engine`] streams them past the reference, a [`Judge`]
//! gives each difference its [`Verdict`] by a [`Rule`], and all of that adds up to a [`Tally`].

pub mod arrays;
mod bulk;
mod checker;
mod chunk;
mod describe;
mod domain;
mod engine;
mod further;
mod judge;
mod placed;
mod range;
mod recorder;
mod region;
mod rule;
mod sides;
mod source;
mod tally;

pub use describe::{describe_operands, describe_value};
pub use domain::Domain;
pub use engine::{Engine, Evaluation, Progress};
pub use further::{Answer, Further, Placement};
pub use judge::{Judge, Waiver};
pub use placed::only_in;
pub use range::InputRange;
pub use recorder::Recorder;
pub use region::{Corner, REGION_BITS, Region};
pub use rule::{Class, Rule};
pub use sides::Sides;
pub use source::{Direct, Results, Slot, Source};
pub use tally::{Counts, Mismatch, Tally, Tile, Verdict, WaiverHits};
