//! Tells when an enclosure is tight enough for a table, and gets such a one from the plain reference.

use super::span::Span;
use crate::float::power_of_two;
use crate::reference::formula::arithmetic::lane::{LEAST_HEAD, MOST_HEAD};
use crate::reference::formula::arithmetic::{HeadTail, Lane, PRECISIONS};
use crate::reference::formula::graph::{Graph, Id};

/// An entry of this relative width leaves about one product in 2^27 undecided in f16.
const TIGHT: f64 = power_of_two(-38);

/// Whether an enclosure is tight enough for a table. It must be narrow, and must not hold a number of 24 bits, whose
/// products could be ties. Beyond the range of a head, only its sign matters.
pub fn is_tight(lane: Lane) -> bool {
    let underflows = lane.head.abs() == LEAST_HEAD && lane.high < 1.0;
    let overflows = lane.head.abs() == MOST_HEAD && lane.low > -0.5;
    let Span { inner, outer } = Span::of(lane, true);
    let is_narrow = lane.high - lane.low <= TIGHT && inner.to_bits() >> 29 == outer.to_bits() >> 29;
    lane.is_signed() && (is_narrow || underflows || overflows)
}

/// Encloses a node by the plain reference, at the first precision that makes it tight.
pub fn tightest(graph: &Graph, id: Id, operands: &[HeadTail]) -> Lane {
    let mut best = Lane::UNKNOWN;
    for bits in PRECISIONS {
        let value = graph.value(id, operands, bits);
        best = value.and_then(|value| Lane::enclosing(&value, bits)).unwrap_or(best);
        if is_tight(best) {
            break;
        }
    }
    best
}
