//! Running a subject over a domain and counting what differs. Nothing here knows of CUDA or files.
//!
//! A [`Source`] gives results for the inputs of a [`Domain`]. The [`Engine`] streams them past the reference, a [`Judge`]
//! gives each difference its [`Verdict`] by a [`Rule`], and all of that adds up to a [`Tally`].

mod advice;
pub mod arrays;
mod binade;
mod bulk;
mod checker;
mod chunk;
mod describe;
mod difference;
mod domain;
mod engine;
mod faults;
mod further;
mod intervals;
mod judge;
mod kept;
mod pairs;
mod placed;
mod profile;
mod range;
mod recorded;
mod recorder;
mod region;
mod rule;
mod sides;
mod source;
mod tally;

pub use advice::{Advice, Setup};
pub use binade::{Binade, StepBucket};
pub use describe::{describe_operands, describe_value};
pub use difference::Difference;
pub use domain::Domain;
pub use engine::{Engine, Evaluation, Progress};
pub use faults::Fault;
pub use further::{Answer, Further, Placement};
pub use intervals::Interval;
pub use judge::{Judge, Waiver};
pub use kept::{KeptAs, Quota, ticket};
pub use pairs::{RowRecorder, SharedDifferences};
pub use placed::{lane_name, only_in};
pub use profile::{Bin, BinCount, Distances, Profile, Sort};
pub use range::InputRange;
pub use recorded::{Answered, Recording};
pub use recorder::{Recorder, digest_term};
pub use region::{Corner, REGION_BITS, Region};
pub use rule::{Class, Rule};
pub use sides::Sides;
pub use source::{Direct, Results, Slot, Source};
pub use tally::{Counts, Mismatch, Severity, Tally, Tile, Verdict, WaiverHits};
