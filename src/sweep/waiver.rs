//! Known failures that a user accepts.

use super::{Class, Domain};
use crate::reference::OperandBits;

/// Failures of one class on some inputs, which are counted but do not fail the sweep.
#[derive(Clone)]
pub struct Waiver {
    /// Its place among the suite's waivers.
    pub index: usize,
    pub inputs: Domain,
    pub class: Class,
    /// It covers no result that is more than this many representable values from the reference.
    pub max_steps: Option<u64>,
}

impl Waiver {
    /// The index of the first waiver that covers a difference of this class and size at this input.
    /// `steps` is -1 where a difference has no size, as for a NaN.
    #[inline(always)]
    pub fn first_covering(waivers: &[Self], operands: &OperandBits, class: Class, steps: i64) -> Option<usize> {
        let covers = |waiver: &&Self| {
            let small_enough =
                waiver.max_steps.is_none_or(|most| u64::try_from(steps).is_ok_and(|steps| steps <= most));
            waiver.class == class && small_enough && waiver.inputs.contains(operands)
        };
        waivers.iter().find(covers).map(|waiver| waiver.index)
    }
}
