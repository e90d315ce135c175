//! From what the user asked for to a validated list of sweeps. No work starts here.
//!
//! [`Arguments`] are the raw options of a command line or of a suite's entry. `entry` checks them and makes them a typed
//! [`Matrix`](crate::modules::Matrix), the modules make sweeps of that, and a `filter` keeps those that were named.

mod arguments;
mod bands;
mod entry;
mod filter;
mod own_subjects;
mod request;
pub mod suite;

pub use arguments::Arguments;
pub use entry::Entry;
pub use request::{Necessity, Planned, Request};

use crate::modules::MODULES;
