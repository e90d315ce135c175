//! The plain references, which define the ops. Each takes one input at a time, and gives a [`Truth`](super::Truth).

pub mod binary;
pub mod special;
pub mod unary;
