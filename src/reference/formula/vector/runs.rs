//! Encloses a formula's value for consecutive inputs, or for one, from its tables and its operands.

use std::rc::Rc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::bins::Bins;
use super::evaluator::{VectorEvaluator, enclosure_at};
use super::lanes::{LaneArray, LaneVector, at_level, lanes};
use super::product::Product;
use super::span::{Finish, Rounder, Span};
use super::tables::{Cache, FACTORS, FactorBlock, PartTable};
use super::tight::{is_tight, tightest};
use crate::reference::formula::arithmetic::{Enclosure, Goal, HeadTail};
use crate::reference::formula::graph::{Formula, Id, Node};
use crate::reference::simd::LANES;
use crate::reference::{Function, Level, MOST_OPERANDS, OperandBits, Signature};

/// A formula on one pair of formats, with the values that have been worked out so far.
pub struct Rounded {
    pub formula: Formula,
    /// No other has this number.
    pub(super) id: usize,
    pub(super) signature: Signature,
    pub(super) goal: Goal,
    /// The place of the last operand, which is the one that changes within a run of inputs.
    pub(super) last: usize,
    pub product: Option<Product>,
    pub(super) bins: Option<Bins>,
    pub(super) level: Level,
    pub(super) rounder: Rounder,
    /// There is one for each node, and only those of parts are ever filled.
    tables: Vec<PartTable>,
    /// The value at each input, if there is one operand of up to 16 bits.
    pub(super) values: Cache<Option<f64>>,
}

impl Rounded {
    pub fn new(formula: Formula, signature: Signature, goal: Goal) -> Self {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let Formula { graph, root } = &formula;
        let last = signature.last();
        let product = Product::of(graph, *root, last).filter(|_| signature.format(last).bits <= 16);
        let bins = Bins::of(graph, *root, goal.format);
        let tables = (0..graph.size()).map(|_| PartTable::default()).collect();
        let rounder = Rounder::new(goal, false);
        Self {
            formula,
            id: MADE.fetch_add(1, Relaxed),
            signature,
            goal,
            last,
            product,
            bins,
            level: Level::best(),
            rounder,
            tables,
            values: Cache::default(),
        }
    }

    /// Whether the parts that have only the operand in this place come from tables.
    pub(super) fn is_tabulated(&self, place: usize) -> bool {
        self.signature.format(place).bits <= 16 && self.last > 0
    }

    /// Gives `finish` a span for each input from `first` on.
    pub(super) fn finish_each<T: Copy + Default>(
        &self,
        function: Function,
        level: Level,
        mut first: u64,
        mut results: &mut [T],
        finish: impl Finish<T>,
    ) {
        while !results.is_empty() {
            let product = self.product_at(function.operands(first));
            let piece_len =
                if product.is_some() && function.fit.groups.is_none() { self.factors_at_once() } else { LANES };
            let skipped = (first % piece_len as u64) as usize;
            let (piece, rest) = results.split_at_mut(results.len().min(piece_len - skipped));
            match product {
                Some(product) => self.multiply(product, level, function.operands(first), piece, finish),
                None => {
                    let value = self.in_run(function, level, first - skipped as u64, self.formula.root);
                    let run = Span::finish_all(level, &value, self.goal.zero_has_sign, finish);
                    piece.copy_from_slice(&run[skipped..skipped + piece.len()]);
                }
            }
            first += piece.len() as u64;
            results = rest;
        }
    }

    /// The product that the formula is in the row of these operands, if it is one.
    fn product_at(&self, operands: OperandBits) -> Option<Product> {
        let is_ordinary = |lane: Enclosure| lane.is_signed() && !lane.is_special();
        self.product.filter(|product| product.guard.is_none_or(|guard| is_ordinary(self.at_input(guard, operands))))
    }

    /// The span of one input.
    pub(super) fn span(&self, operands: OperandBits) -> Span {
        let Some(Product { of_row, of_column, .. }) = self.product_at(operands) else {
            return Span::of(self.at_input(self.formula.root, operands), self.goal.zero_has_sign);
        };
        // A sweep has just used the factors, so they are likelier than the entries to be in the cache.
        let at = operands[self.last] as usize % self.factors_at_once();
        let factors = self.tables[of_column].factors.get(operands[self.last] as usize / self.factors_at_once()).get();
        let of_column = match factors {
            Some(FactorBlock { inner, outer }) => Span { inner: inner[at], outer: outer[at] },
            None => self.factor(of_column, operands),
        };
        self.factor(of_row, operands).times(of_column)
    }

    /// Multiplies the two factors for the inputs from these operands on, which must all lie in one block of factors.
    fn multiply<T>(
        &self,
        product: Product,
        level: Level,
        operands: OperandBits,
        results: &mut [T],
        finish: impl Finish<T>,
    ) {
        let len = self.factors_at_once();
        let [page, skipped] = [operands[self.last] as usize / len, operands[self.last] as usize % len];
        let FactorBlock { inner, outer } = self.tables[product.of_column].factors.get(page).get_or_init(|| {
            let factor = |bits| self.factor(product.of_column, [bits as u64; _]);
            (page * len..(page + 1) * len).map(factor).collect()
        });
        let of_row = self.factor(product.of_row, operands);
        at_level!(level, {
            // The compiler knows that local copies do not change as the results are written.
            let (of_row, finish) = (of_row, finish);
            for ((result, &inner), &outer) in results.iter_mut().zip(&inner[skipped..]).zip(&outer[skipped..]) {
                *result = finish.finish(of_row.times(Span { inner, outer }));
            }
        });
    }

    fn factors_at_once(&self) -> usize {
        FACTORS.min(self.signature.format(self.last).patterns() as usize)
    }

    #[inline(always)]
    fn factor(&self, id: Id, operands: OperandBits) -> Span {
        Span::factor(self.at_input(id, operands), self.goal.zero_has_sign)
    }

    /// The value of a node in an aligned run of inputs.
    pub(super) fn in_run(&self, function: Function, level: Level, first: u64, id: Id) -> LaneVector<LANES> {
        let given = |id| self.is_given(id).then(|| self.given_in_run(function, level, first, id));
        VectorEvaluator::new(level, &self.formula.graph, &given).value(id).clone()
    }

    /// The value of a node at one input.
    fn at_input(&self, id: Id, operands: OperandBits) -> Enclosure {
        if self.is_given(id) {
            return self.given(id, operands);
        }
        let given = |id| self.is_given(id).then(|| LaneArray::<1>::shared(|_| self.given(id, operands)));
        VectorEvaluator::new(self.level, &self.formula.graph, &given).value(id).at(0)
    }

    /// Whether the vector evaluator is given a node's value. Such a node has one operand, and is tabulated, or does not
    /// change within a run, or is that operand itself.
    fn is_given(&self, id: Id) -> bool {
        let graph = &self.formula.graph;
        let is_given =
            |place| self.is_tabulated(place) || place != self.last || matches!(graph.node(id), Node::Operand(_));
        graph.uses(id).only().is_some_and(is_given)
    }

    fn given(&self, id: Id, operands: OperandBits) -> Enclosure {
        let graph = &self.formula.graph;
        let place = graph.uses(id).only().expect("it has one operand");
        let value = || self.signature.format(place).decode(operands[place]);
        match () {
            _ if self.is_tabulated(place) => self.entry(id, operands[place]),
            _ if place == self.last => operand(value()),
            _ if matches!(graph.node(id), Node::Operand(_)) && value().is_finite() => operand(value()),
            _ => self.part(id, value()),
        }
    }

    /// The value of a part, where its one operand has this value.
    fn part(&self, id: Id, x: f64) -> Enclosure {
        let quick = enclosure_at(&self.formula.graph, id, operand(x));
        if is_tight(quick) { quick } else { tightest(&self.formula.graph, id, &[x; MOST_OPERANDS].map(HeadTail::from)) }
    }

    fn given_in_run(&self, function: Function, level: Level, first: u64, id: Id) -> LaneVector<LANES> {
        let operands = function.operands(first);
        let bits = operands[self.last];
        if !self.formula.graph.uses(id).has(self.last) {
            let lane = self.given(id, operands);
            return lanes!(level, |_at| lane);
        }
        if self.is_tabulated(self.last) {
            let run = || Box::new(Rc::unwrap_or_clone(LaneArray::shared(|at| self.entry(id, bits + at as u64))));
            let run = self.tables[id].runs.get(bits as usize / LANES).get_or_init(run);
            return lanes!(level, |at| run.at(at));
        }
        if function.is_single() && self.last == 0 {
            return lanes!(level, |at| operand(f32::from_bits(bits as u32 + at as u32).into()));
        }
        let mut values = [0.0; LANES];
        at_level!(level, function.fill_last_operands(first, &mut values));
        lanes!(level, |at| operand(values[at]))
    }

    pub(super) fn entry(&self, id: Id, bits: u64) -> Enclosure {
        let format = || self.signature.format(self.formula.graph.uses(id).only().expect("it has one operand"));
        self.tables[id].entries.get(bits, || self.part(id, format().decode(bits)))
    }
}

/// An infinite operand may call for a limit, so it is left to the plain reference.
#[inline(always)]
fn operand(value: f64) -> Enclosure {
    Enclosure { head: value, low: 0.0, high: 0.0 }.only_if(!value.is_infinite())
}
