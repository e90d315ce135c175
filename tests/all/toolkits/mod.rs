//! The toolkits, drivers and architectures that are supported.

mod batch;
pub mod machines;
mod matrix;
mod must_run;
mod promises;
mod targets;
