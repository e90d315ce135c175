//! The oracle of a function whose result for each input depends on that input alone.
//!
//! The `engine` gives each thread a `checker`, which screens a block of results a `chunk` at a time. Dense suspects are
//! judged in `bulk`. Each other suspect goes to the `judge`, and counts by the worst of its `placements`.
//! A `stochastic` rounding has two right results, whose frequencies are judged too. The results of one formula are swept
//! `together`.

mod bulk;
mod checker;
mod chunk;
pub mod engine;
pub mod judge;
mod placements;
pub mod recorded;
pub mod stochastic;
mod together;
