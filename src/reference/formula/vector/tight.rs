//! A formula's parts of one operand are tabled, with an enclosure of the part's value for each bit pattern. Entries are
//! later multiplied in pairs, so they must be narrow. This file tests that, and recomputes an entry in more precision.

use super::span::Span;
use crate::float::power_of_two;
use crate::reference::formula::arithmetic::enclosure::{LEAST_HEAD, MOST_HEAD};
use crate::reference::formula::arithmetic::{Enclosure, HeadTail, PRECISIONS};
use crate::reference::formula::graph::{Graph, Id};

/// With entries of this relative width, about one product of two entries in 2^27 is too near a tie of f16 to be rounded.
const TIGHT: f64 = power_of_two(-38);

/// The bits of an f64's significand that an f32 lacks.
const BITS_BELOW_F32: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;

/// Whether an enclosure, which runs from `head * (1 + low)` to `head * (1 + high)`, is good enough for a table.
///
/// Its sign must be known. It must be narrow, and have no f32 inside it, since a product of two such short numbers can be
/// an exact tie. A value that is far too small or too great for any format need not be narrow.
pub fn is_tight(value: Enclosure) -> bool {
    let underflows = value.head.abs() == LEAST_HEAD && value.high < 1.0;
    let overflows = value.head.abs() == MOST_HEAD && value.low > -0.5;
    let Span { inner, outer } = Span::of(value, true);
    let is_narrow =
        value.high - value.low <= TIGHT && inner.to_bits() >> BITS_BELOW_F32 == outer.to_bits() >> BITS_BELOW_F32;
    value.is_signed() && (is_narrow || underflows || overflows)
}

/// Encloses a node of a formula by interval arithmetic, at the first precision that makes it tight.
pub fn tightest(graph: &Graph, id: Id, operands: &[HeadTail]) -> Enclosure {
    let mut best = Enclosure::UNKNOWN;
    for bits in PRECISIONS {
        let value = graph.value(id, operands, bits);
        best = value.and_then(|value| Enclosure::enclosing(&value, bits)).unwrap_or(best);
        if is_tight(best) {
            break;
        }
    }
    best
}

/// The value of a node, if it depends on no operand.
pub fn constant_lane(graph: &Graph, id: Id) -> Option<Enclosure> {
    Some(*graph.constant(id)?.lane.get_or_init(|| tightest(graph, id, &[])))
}
