//! Runs a function of f16, bf16, fp8 or f32 values on **every possible input**, and compares each result with the
//! correctly rounded one.
//!
//! ```
//! use half::f16;
//!
//! fn my_exp(x: f16) -> f16 {
//!     f16::from_f32(x.to_f32().exp())
//! }
//!
//! ulpsweep::verify("exp", my_exp).assert_ok();
//! ```
//!
//! | to | see |
//! | --- | --- |
//! | check a closure in a `#[test]` | [`verify()`] |
//! | give a formula, a range or a tolerance | [`Check`] |
//! | check a function over slices | [`Subject`] |
//! | use a number type of your own | [`Number`] |
//! | read the counts and the worst input, or save a report | [`Outcome`] |
//!
//! # As a dev-dependency
//!
//! The default feature, `full`, builds the `ulpsweep` program and lets an outcome be saved. Without it the crate needs
//! neither CUDA's bindings, Parquet nor clap. A sweep of 2^32 inputs needs an optimised build, such as
//! `cargo test --release`.
//!
//! ```toml
//! [dev-dependencies]
//! ulpsweep = { path = "../ulpsweep", default-features = false }
//! ```

#![warn(missing_docs)]
// Much of the engine serves only the program.
#![cfg_attr(not(feature = "full"), allow(dead_code))]

pub use error::{Error, Result};
pub use float::Direction;
pub use sweep::Class;
pub use verify::{AttentionShape, Check, Difference, Number, Outcome, ProductShape, Subject, verify};

/// The examples of the manual's page run as tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/rust.md")]
struct Manual;

// What follows is no part of the API. What is `pub` here is so only for the program and its tests, and may change in
// any release. `docs/architecture.md` describes these layers; each uses only those above it.

#[doc(hidden)]
pub use error::Exit;

#[cfg(feature = "full")]
mod choice;
mod error;
#[doc(hidden)]
pub mod hash;
mod names;
#[cfg(feature = "full")]
mod shell;

#[doc(hidden)]
pub mod float;

#[doc(hidden)]
pub mod reference;

#[doc(hidden)]
pub mod sweep;

mod verify;

#[cfg(feature = "full")]
#[doc(hidden)]
pub mod report;

#[cfg(feature = "full")]
#[doc(hidden)]
pub mod backend;

#[cfg(feature = "full")]
#[doc(hidden)]
pub mod gpu_judge;

#[cfg(feature = "full")]
#[doc(hidden)]
pub mod subject;

#[cfg(feature = "full")]
#[doc(hidden)]
pub mod modules;

#[cfg(feature = "full")]
#[doc(hidden)]
pub mod plan;

#[cfg(feature = "full")]
#[doc(hidden)]
pub mod run;

#[cfg(feature = "full")]
#[doc(hidden)]
pub mod diff;

#[cfg(feature = "full")]
#[doc(hidden)]
pub mod view;

#[cfg(feature = "full")]
#[doc(hidden)]
pub mod cli;
