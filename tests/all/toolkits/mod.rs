//! The toolkits, drivers and architectures that are supported.

mod batch;
mod machines;
mod matrix;
mod promises;
