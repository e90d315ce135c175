//! Encloses a formula's value for an aligned run of inputs, or for one, from its tables and its operands.

use std::rc::Rc;

use super::super::graph::{Id, Node};
use super::super::split::Split;
use super::lanes::{Evaluation, Lanes, Value, at_level, lanes};
use super::span::{Rounder, Span};
use super::tables::{Factors, sharpest};
use super::{Lane, Rounded, Way};
use crate::float::Bits;
use crate::reference::simd::LANES;
use crate::reference::{Function, Level, OperandBits};

/// What is made of each span of a run. It is a trait, since a closure is not sure to be inlined.
pub trait Finish<T>: Copy {
    fn finish(self, span: Span) -> T;
}

impl<Cell: Bits> Finish<Cell> for Rounder {
    #[inline(always)]
    fn finish(self, span: Span) -> Cell {
        Cell::truncate(self.round(span))
    }
}

/// Gives the value that errors are measured from.
#[derive(Clone, Copy)]
pub struct Middle(pub Rounder);

impl Middle {
    /// What it gives for a span that is not sharp. No span's middle is so small.
    pub const DULL: f64 = f64::MIN_POSITIVE;
}

impl Finish<f64> for Middle {
    #[inline(always)]
    fn finish(self, span: Span) -> f64 {
        if self.0.is_sharp(span) { span.middle() } else { Self::DULL }
    }
}

impl Rounded {
    /// Gives `finish` a span for each input of an aligned run.
    pub(super) fn run<T: Copy>(
        &self,
        function: Function,
        level: Level,
        first: u64,
        row: &mut Row,
        results: &mut [T; LANES],
        finish: impl Finish<T>,
    ) {
        let operands = function.operands(first);
        let zero_has_sign = self.goal.zero_has_sign;
        match self.way {
            Way::Whole(_) => results.fill(finish.finish(Span::of(Lane::UNKNOWN, true))),
            Way::Product { of_row, of_column } => {
                if row.operands.is_none_or(|known| known[..self.last] != operands[..self.last]) {
                    *row = Row { operands: Some(operands), factor: self.factor(of_row, operands) };
                }
                let factor = row.factor;
                let Factors { inner, outer } = self.factors(of_column, operands);
                at_level!(level, {
                    // With copies of their own, these are known not to change as the results are written.
                    let (factor, finish, mut run) = (factor, finish, *results);
                    for at in 0..LANES {
                        run[at] = finish.finish(factor.times(Span { inner: inner[at], outer: outer[at] }));
                    }
                    *results = run;
                });
            }
            Way::Lanes => {
                let given = |id| self.given_in_run(function, level, first, id);
                let value = Evaluation::new(level, &self.formula.graph, &given).value(self.formula.root).clone();
                let value = &*value;
                at_level!(level, {
                    let (zero_has_sign, finish, mut run) = (zero_has_sign, finish, *results);
                    for (at, result) in run.iter_mut().enumerate() {
                        *result = finish.finish(Span::of(value.at(at), zero_has_sign));
                    }
                    *results = run;
                });
            }
        }
    }

    /// The value of a node for an aligned run of inputs, if it is an operand or is tabulated.
    fn given_in_run(&self, function: Function, level: Level, first: u64, id: Id) -> Option<Value<LANES>> {
        let operands = function.operands(first);
        if self.formula.graph.uses(id).only()? != self.last {
            let lane = self.part(id, operands);
            return Some(lanes!(level, |_at| lane));
        }
        let bits = operands[self.last];
        if self.format().is_small() {
            let run = || Box::new(Lanes::from_fn(|at| self.entry(id, bits + at as u64)));
            return Some(Rc::new(Lanes::clone(self.tables[id].runs.get(bits as usize / LANES).get_or_init(run))));
        }
        (*self.formula.graph.node(id) == Node::Operand(self.last)).then(|| match function.is_spread() {
            true => lanes!(level, |at| single(function.operands(first + at as u64)[self.last])),
            false => lanes!(level, |at| single(bits + at as u64)),
        })
    }

    /// The value of a node at one input.
    pub(super) fn alone(&self, id: Id, operands: OperandBits) -> Lane {
        let graph = &self.formula.graph;
        let is_given = |id| {
            let is_last = graph.uses(id).only()? == self.last;
            Some(self.format().is_small() || !is_last || *graph.node(id) == Node::Operand(self.last))
        };
        if is_given(id) == Some(true) {
            return self.part(id, operands);
        }
        let given = |id| is_given(id)?.then(|| Rc::new(Lanes::<1>::from_fn(|_| self.part(id, operands))));
        Evaluation::new(self.level, graph, &given).value(id).at(0)
    }

    /// The value of a node that depends on one operand. In f32 it must be the last operand itself, or lack that.
    fn part(&self, id: Id, operands: OperandBits) -> Lane {
        let graph = &self.formula.graph;
        let place = graph.uses(id).only().expect("a part has one operand");
        match () {
            _ if self.format().is_small() => self.entry(id, operands[place]),
            _ if place == self.last => single(operands[place]),
            _ => sharpest(graph, id, &operands.map(|bits| self.format().decode(bits).into())),
        }
    }

    pub(super) fn entry(&self, id: Id, bits: u64) -> Lane {
        self.tables[id].entries.get(bits, || {
            let operand = Split::from(self.format().decode(bits));
            sharpest(&self.formula.graph, id, &[operand.clone(), operand.clone(), operand])
        })
    }

    pub(super) fn factor(&self, id: Id, operands: OperandBits) -> Span {
        Span::factor(self.alone(id, operands), self.goal.zero_has_sign)
    }

    /// The factors of the run that holds the last operand.
    pub(super) fn factors(&self, id: Id, operands: OperandBits) -> &Factors {
        let run = operands[self.last] as usize / LANES;
        self.tables[id].factors.get(run).get_or_init(|| {
            let entry = |at: usize| self.entry(id, (run * LANES + at) as u64);
            Box::new(Factors::from_fn(|at| Span::factor(entry(at), self.goal.zero_has_sign)))
        })
    }
}

/// The factor of the last row that a product was evaluated in.
#[derive(Default)]
pub struct Row {
    operands: Option<OperandBits>,
    factor: Span,
}

/// An f32 operand. An infinite one may call for a limit, so it is left to the plain reference.
#[inline(always)]
fn single(bits: u64) -> Lane {
    let value = f64::from(f32::from_bits(bits as u32));
    Lane { head: value, low: 0.0, high: 0.0 }.only_if(value.is_finite())
}
