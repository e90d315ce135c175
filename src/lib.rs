//! Runs an implementation of a small-float operation on every input, and compares each result with the
//! correctly rounded one.
//!
//! # Words
//!
//! - **format**: a number format, described as data ([`float::Format`]).
//! - **op**: a mathematical operation with one right answer per input ([`ops::Op`]).
//! - **subject**: the implementation under test ([`subject::Subject`]).
//! - **reference**: what it is compared with: `exact` ([`oracle`]), or another subject.
//! - **sweep**: one subject on one op and format, or one scenario; one summary row ([`plan::Sweep`]).
//! - **module**: a family of sweeps ([`plan::Module`]).
//! - **tile**: a run of consecutive inputs; the unit of work, of sharding and of digests.
//! - **placement**: where an input is evaluated, such as a lane of a packed op.
//! - **run**: the sweeps of one command, and the report folder that holds them ([`report::Report`]).
//!
//! # Where to look
//!
//! Data flows one way: [`cli`], [`plan`], [`run`], [`sweep`], [`report`], [`view`].
//!
//! - To add an op, add a row to [`ops::CATALOGUE`].
//! - To add a subject, implement [`sweep::Source`].
//! - To add a module, implement [`plan::Sweep`] and list it in [`plan::MODULES`].
//!
//! The library serves the `ulpsweep` program and its tests. The stable interface is the command line and
//! the report.

pub mod atomics;
pub mod cli;
pub mod cuda;
pub mod diagnosis;
pub mod diff;
mod error;
pub mod float;
pub mod hash;
pub mod hetero;
pub mod host_compiler;
mod names;
pub mod numeric;
pub mod ops;
pub mod oracle;
pub mod plan;
pub mod report;
pub mod run;
mod scenario;
pub mod shared_library;
pub mod shell;
pub mod subject;
pub mod sweep;
pub mod view;
pub mod vsmem;

pub use error::{Error, Exit, Result};
