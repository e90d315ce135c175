//! Says what a tally shows, and which options would let its sweep pass.

pub mod advice;
pub mod describe;
pub mod faults;
pub mod gravity;
pub mod intervals;
mod nearer;
