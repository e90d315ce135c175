//! The toolkits, drivers and architectures that are supported.

mod batch;
mod machines;
mod matrix;
mod must_run;
mod promises;
mod targets;
