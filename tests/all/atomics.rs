//! The atomics module.
