//! Remembers the results of a formula that is a function of one *inner value*, as `gelu(a + b)` is of `a + b`.
//!
//! The inner value's range is cut into *bins*, each far narrower than a step of the result. The formula is enclosed
//! over a whole bin, once. If all of that rounds to one result, every input whose inner value lies in the bin has it.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use super::evaluator::VectorEvaluator;
use super::lanes::{LaneArray, at_level};
use super::runs::Rounded;
use super::span::{Finish, Rounder, Span, UNDECIDED};
use super::tables::LazyArray;
use crate::float::{Bits, Format, power_of_two};
use crate::reference::formula::arithmetic::Enclosure;
use crate::reference::formula::arithmetic::enclosure::SLACK;
use crate::reference::formula::graph::{Graph, Id, Node};
use crate::reference::simd::LANES;
use crate::reference::{Function, Level};

/// A bin has this many more bits than a result. So where the slope is moderate, about one bin in 32 has two results.
const EXTRA_BITS: u32 = 5;
const MOST_FRACTION_BITS: u32 = 15;
/// The magnitudes that have bins are those of 2^9 binades, from this one on.
const LEAST_MAGNITUDE: f64 = power_of_two(-256);
const EXPONENT_BITS: u32 = 9;
const PAGE_BINS: usize = 1 << 13;
const PAGES: usize = (1 << (1 + EXPONENT_BITS + MOST_FRACTION_BITS)) / PAGE_BINS;

/// The number of a bin, which holds the sign, the exponent and the leading fraction bits of its values.
type Bin = u32;
const NO_BIN: Bin = Bin::MAX;

/// A bin is stored as its result plus this. The two greatest patterns are NaNs that are never results.
const FIRST_RESULT: u16 = 2;
/// What is stored for a bin that no input has reached yet.
const UNSEEN: u16 = 0;
/// What is stored for a bin that has no one result, or that is being worked out.
const OPEN: u16 = 1;

pub struct Bins {
    inner: Id,
    fraction_bits: u32,
    /// The bins of results that overflow, and of those that saturate.
    stored: [LazyArray<LazyArray<AtomicU16, PAGE_BINS>, PAGES>; 2],
}

impl Bins {
    /// There are bins only for a formula that calls a function of its inner value, and whose results are short floats.
    pub fn of(graph: &Graph, root: Id, to: Format) -> Option<Self> {
        let fraction_bits = to.mantissa_bits() + EXTRA_BITS;
        let inner = inner_value(graph, root).filter(|_| to.is_float() && fraction_bits <= MOST_FRACTION_BITS)?;
        Some(Self { inner, fraction_bits, stored: Default::default() })
    }

    /// The bin that holds all of a value.
    #[inline(always)]
    fn holding(&self, value: Enclosure) -> Bin {
        let number = |size: f64| size.to_bits().wrapping_sub(LEAST_MAGNITUDE.to_bits()) >> (52 - self.fraction_bits);
        // A bin starts at a short number, so a span's ends lie on the right side of that, as they do of a tie.
        let Span { inner, outer } = Span::of(value, true);
        let [least, most] = [number(inner.abs()), number(outer.abs())];
        let fits = value.is_signed() & (least == most) & (least >> (EXPONENT_BITS + self.fraction_bits) == 0);
        let sign = u64::from(value.head < 0.0) << (EXPONENT_BITS + self.fraction_bits);
        if fits { (least | sign) as Bin } else { NO_BIN }
    }

    /// Encloses all of a bin. The ends of an enclosure are open, so it is a little wider.
    fn enclosure(&self, bin: Bin) -> Enclosure {
        let sign = 1 << (EXPONENT_BITS + self.fraction_bits);
        let start =
            |bin: Bin| f64::from_bits(LEAST_MAGNITUDE.to_bits() + (u64::from(bin) << (52 - self.fraction_bits)));
        let [least, next] = [start(bin % sign), start(bin % sign + 1)];
        Enclosure::new(if bin < sign { least } else { -least }, -SLACK, (next - least) / least + SLACK, true)
    }

    #[inline(always)]
    fn slot(&self, saturate: bool, bin: Bin) -> &AtomicU16 {
        self.stored[usize::from(saturate)].get(bin as usize / PAGE_BINS).get(bin as usize % PAGE_BINS)
    }
}

/// The deepest node of several operands through which the formula reaches all of its operands, if a call lies above it.
fn inner_value(graph: &Graph, root: Id) -> Option<Id> {
    let mut pending = BTreeSet::from([root]);
    let mut has_call = false;
    let mut inner = None;
    // A node comes after its children, so a node that is pending alone lies on every path from the root.
    while let Some(id) = pending.pop_last().filter(|&id| graph.uses(id).is_mixed()) {
        if pending.is_empty() && has_call {
            inner = Some(id);
        }
        let node = graph.node(id);
        has_call |= matches!(node, Node::Call(..));
        // A gradient looks at the operands themselves to choose between unknown and NaN. That is left undecided here.
        if !matches!(*node, Node::Where { yes, .. } if *graph.node(yes) == Node::Unknown) {
            pending.extend(node.children().filter(|&child| !graph.uses(child).is_constant()));
        }
    }
    inner
}

impl Rounded {
    /// Rounds the results of the inputs from `first` on, and looks up those that it can.
    pub(super) fn round_by_bins<Cell: Bits>(
        &self,
        bins: &Bins,
        function: Function,
        level: Level,
        first: u64,
        results: &mut [Cell],
    ) {
        let saturate = function.rounding.saturate;
        let end = first + results.len() as u64;
        let mut unseen = Vec::new();
        let mut open_positions = Vec::new();
        let mut open_values = Vec::new();
        let (mut bin, mut stored) = (NO_BIN, OPEN);
        for start in (first - first % LANES as u64..end).step_by(LANES) {
            let inner = &*self.in_run(function, level, start, bins.inner);
            let mut run = [NO_BIN; LANES];
            at_level!(level, {
                for (at, bin) in run.iter_mut().enumerate() {
                    *bin = bins.holding(inner.at(at));
                }
            });
            for input in start.max(first)..end.min(start + LANES as u64) {
                let [at, position] = [(input - start) as usize, (input - first) as usize];
                // Neighbouring inputs often share a bin, where the last operand is small beside another.
                if run[at] != bin {
                    bin = run[at];
                    stored = if bin == NO_BIN { OPEN } else { bins.slot(saturate, bin).load(Relaxed) };
                }
                if stored >= FIRST_RESULT {
                    results[position] = Cell::truncate((stored - FIRST_RESULT).into());
                    continue;
                }
                if stored == UNSEEN {
                    stored = OPEN;
                    bins.slot(saturate, bin).store(stored, Relaxed);
                    unseen.push(bin);
                }
                open_positions.push(position);
                open_values.push(inner.at(at));
            }
        }

        let rounder = Rounder::new(self.goal, saturate);
        for (positions, values) in open_positions.chunks(LANES).zip(open_values.chunks(LANES)) {
            let run: [Cell; LANES] = self.at_inner_values(bins, level, values, self.goal.zero_has_sign, rounder);
            positions.iter().zip(run).for_each(|(&position, bits)| results[position] = bits);
        }
        for some in unseen.chunks(LANES) {
            let values: Vec<Enclosure> = some.iter().map(|&bin| bins.enclosure(bin)).collect();
            // A zero whose sign is not known is left to each input, so that no result depends on what came before it.
            let run: [u64; LANES] = self.at_inner_values(bins, level, &values, true, rounder);
            for (&bin, bits) in some.iter().zip(run).filter(|&(_, bits)| bits != UNDECIDED) {
                bins.slot(saturate, bin).store(bits as u16 + FIRST_RESULT, Relaxed);
            }
        }
    }

    /// Evaluates the formula at up to [`LANES`] inner values.
    fn at_inner_values<T: Copy + Default>(
        &self,
        bins: &Bins,
        level: Level,
        values: &[Enclosure],
        zero_has_sign: bool,
        finish: impl Finish<T>,
    ) -> [T; LANES] {
        let graph = &self.formula.graph;
        let given = |id| match () {
            _ if id == bins.inner => Some(LaneArray::shared(|at| values[at.min(values.len() - 1)])),
            _ if graph.uses(id).only().is_some() => Some(LaneArray::shared(|_| Enclosure::UNKNOWN)),
            _ => None,
        };
        Span::finish_all(
            level,
            VectorEvaluator::new(level, graph, &given).value(self.formula.root),
            zero_has_sign,
            finish,
        )
    }
}
