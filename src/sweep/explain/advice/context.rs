//! What advice must know of a sweep beside its tally.

use crate::float::Direction;
use crate::reference::{Function, Signature};
use crate::sweep::{InputRange, Rule};

#[derive(Clone, Copy)]
pub struct AdviceContext<'a> {
    pub signature: Signature,
    /// It is `None` for an op that only another subject defines.
    pub function: Option<Function>,
    pub rule: Rule,
    pub direction: Direction,
    pub range: Option<&'a InputRange>,
    /// Whether a range would only leave inputs out. Where inputs are sampled, it could bring in new ones.
    pub may_add_range: bool,
}
