//! Running a subject over its inputs and counting what differs. Nothing here knows of CUDA or files.
//!
//! [`drive`] hands each call of a [`Space`] to an [`Oracle`], which runs the subject, gives each difference its
//! [`Verdict`], and adds those up to a [`Tally`]. Kinds of sweep differ only in their space and their oracle.
//!
//! | part | job |
//! | --- | --- |
//! | `rule`, `verdict`, `waiver` | how a result may differ from the right one |
//! | `preset` | the range and the rule of `--preset ml` |
//! | `space` | which inputs there are |
//! | `tally` | the counts, digests, histogram and kept rows of a sweep |
//! | `driver` | the loop over tiles and threads |
//! | `source`, [`arrays`] | an elementwise subject, and the layouts that its arrays are tried in |
//! | `elementwise` | the oracle of elementwise functions |
//! | [`rows`], [`products`], [`attention`] | the space and the oracle of each of these |
//! | [`shaped`] | what those three share |
//! | `explain` | a tally in words, and advice on it |

pub mod arrays;
pub mod attention;
mod driver;
mod elementwise;
mod explain;
mod preset;
pub mod products;
pub mod rows;
mod rule;
pub mod shaped;
mod source;
mod space;
mod tally;
mod verdict;
mod waiver;

pub use driver::{Capacity, Oracle, Progress, drive};
pub use elementwise::engine::{Engine, Evaluation};
pub use elementwise::judge::Judge;
pub use elementwise::recorded::{Answered, Recording};
pub use elementwise::stochastic::{FrequencyVerdict, Stochastic};
pub use explain::advice::{Advice, AdviceContext};
pub use explain::describe::{describe_operands, describe_value};
pub use explain::faults::{Fault, Harm};
pub use explain::gravity::Gravity;
pub use explain::intervals::Interval;
pub use preset::MlPreset;
pub use rule::{Class, Rule};
pub use source::layout_results::{Answer, LayoutResults, OtherLayouts, Placement};
pub use source::per_subject::PerSubject;
pub use source::{Direct, Results, Slot, Source};
pub use space::Space;
pub use space::domain::Domain;
pub use space::range::InputRange;
pub use tally::binade::{Binade, StepBucket};
pub use tally::difference::Difference;
pub use tally::histogram::{Bin, BinCount, Distances, Sort, Statistics};
pub use tally::kept::{KeptAs, Quota, sample_key};
pub use tally::recorder::{Recorder, digest_term};
pub use tally::region::{Corner, REGION_BITS, Region};
pub use tally::shared::{RowRecorder, SharedDifferences};
pub use tally::{Counts, Tally, Tile, WaiverHits};
pub use verdict::{Mismatch, Severity, Verdict, lane_name, only_in};
pub use waiver::Waiver;
