//! How a function's inputs are numbered, and which of them are swept where there are too many to sweep all.

pub mod directed;
pub mod f32_operands;
pub mod numbering;
pub mod runs;
