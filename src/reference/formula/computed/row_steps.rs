//! Takes a formula's steps on a whole row.
//!
//! The columns of a row fall into a few *groups*, in each of which every operand has one value. So a step is taken once for
//! each group, and a sum is a short sum of products, however long the row is. Only a scan tells the columns apart.

use std::ops::Range;

use super::compute_type::Roundoff;
use super::possible::Possible;
use super::steps::{Operation, StepId, Steps};
use crate::float::F32;
use crate::reference::formula::arithmetic::Arithmetic::{Add, Mul};
use crate::reference::formula::graph::{Binary, Extent, Formula, Node, Reduction};

/// Adjacent columns of one group.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub group: usize,
    pub columns: Range<usize>,
}

/// The columns of a row.
#[derive(Clone, Default)]
pub struct Grouped {
    /// They cover the row, in order.
    pub runs: Vec<Run>,
    /// How many terms each group adds to a reduction, which is its number of columns.
    pub counts: Vec<f64>,
    pub length: usize,
}

/// What a step has a value for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Detail {
    Row,
    Group,
    Column,
}

struct RowStep {
    operation: Operation,
    detail: Detail,
}

/// The last step is the result.
pub struct RowSteps(Vec<RowStep>);

/// One reduction, as a model of a faulty kernel needs to know it.
#[derive(Clone, Copy)]
pub struct Reduced {
    pub reduction: Reduction,
    /// The values that it may have in a sound kernel.
    pub possible: Possible,
    /// Its values if no addition is rounded.
    pub exact: Possible,
    /// The sum of the magnitudes of its terms.
    pub magnitude: f64,
    pub terms: f64,
    pub is_of_squares: bool,
    /// If its terms are squares of `x - m`, with one `m` for the row, this is the sum of the squares of `x`.
    pub uncentred: Option<f64>,
}

/// The values of one step.
#[derive(Clone)]
struct StepValues {
    detail: Detail,
    all: Vec<Possible>,
}

/// The values of every step on one row. It is kept from row to row, to save allocating.
#[derive(Default)]
pub struct RowValues {
    steps: Vec<StepValues>,
    /// Whether a sum or a product of finite values may have overflowed the compute type.
    pub may_overflow: bool,
}

/// Where a step is taken.
#[derive(Clone, Copy)]
struct Place {
    group: usize,
    column: usize,
}

impl Grouped {
    /// Sets the counts and the length from the runs.
    pub fn count(&mut self, groups: usize) {
        self.counts.clear();
        self.counts.resize(groups, 0.0);
        self.runs.iter().for_each(|run| self.counts[run.group] += run.columns.len() as f64);
        self.length = self.runs.last().map_or(0, |run| run.columns.end);
    }

    /// Visits each place that has a value of its own, with the number of terms that it stands for.
    #[inline(always)]
    fn for_each(&self, detail: Detail, mut visit: impl FnMut(Place, f64)) {
        match detail {
            Detail::Row => visit(Place { group: 0, column: 0 }, self.counts.iter().sum()),
            Detail::Group => {
                (0..).zip(&self.counts).for_each(|(group, &count)| visit(Place { group, column: 0 }, count))
            }
            Detail::Column => {
                for &Run { group, ref columns } in &self.runs {
                    columns.clone().for_each(|column| visit(Place { group, column }, 1.0));
                }
            }
        }
    }
}

impl StepValues {
    #[inline(always)]
    fn at(&self, Place { group, column }: Place) -> Possible {
        self.all[[0, group, column][self.detail as usize]]
    }
}

impl RowValues {
    /// The values of the result in one column, which is in this group.
    #[inline(always)]
    pub fn result(&self, group: usize, column: usize) -> Possible {
        self.steps[self.steps.len() - 1].at(Place { group, column })
    }
}

/// A sum that is being added up, exactly.
#[derive(Clone, Copy)]
struct Sum {
    exact: Possible,
    magnitude: f64,
    terms: f64,
    has_negative_term: bool,
}

impl Sum {
    const EMPTY: Self = Self {
        exact: Possible { low: 0.0, high: 0.0, may_be_nan: false },
        magnitude: 0.0,
        terms: 0.0,
        has_negative_term: false,
    };

    #[inline(always)]
    fn add(&mut self, term: Possible, count: f64) {
        let all = Possible { low: term.low * count, high: term.high * count, ..term };
        let [low, high] = [self.exact.low + all.low, self.exact.high + all.high];
        if (low + high).is_finite() {
            self.exact = Possible { low, high, may_be_nan: self.exact.may_be_nan | all.may_be_nan };
            self.magnitude += if -all.low > all.high { -all.low } else { all.high };
        } else {
            self.exact = self.exact.plus(all);
            self.magnitude += all.finite_magnitude();
        }
        self.terms += count;
        self.has_negative_term |= term.low < 0.0;
    }

    #[inline(always)]
    fn reduced(self, reduction: Reduction, roundoff: Roundoff) -> Reduced {
        let Self { exact, magnitude, terms, has_negative_term } = self;
        let mut possible = roundoff.summed(exact, magnitude, terms);
        if !has_negative_term && possible.low < 0.0 {
            possible.low = 0.0;
        }
        Reduced { reduction, possible, exact, magnitude, terms, is_of_squares: false, uncentred: None }
    }
}

impl RowSteps {
    /// `operands` has the extent of each.
    pub fn new(formula: &Formula, operands: &[Extent]) -> Self {
        let mut steps: Vec<RowStep> = Vec::new();
        for operation in Steps::new(formula, operands.len()).into_operations() {
            let detail = match operation {
                Operation::Node(Node::Operand(place)) if operands[place] != Extent::PerRow => Detail::Group,
                Operation::Node(ref node) => node.children().map(|own| steps[own].detail).max().unwrap_or(Detail::Row),
                Operation::Defined { argument, .. } => steps[argument].detail,
                Operation::Reduce(Reduction::Scan, _) => Detail::Column,
                Operation::Constant(_) | Operation::Length | Operation::Reduce(..) => Detail::Row,
            };
            steps.push(RowStep { operation, detail });
        }
        Self(steps)
    }

    /// Whether the result may differ between the columns of one group.
    pub fn tells_columns_apart(&self) -> bool {
        self.0[self.0.len() - 1].detail == Detail::Column
    }

    pub fn has_exponential(&self) -> bool {
        self.0.iter().any(|step| match step.operation {
            Operation::Node(Node::Call(function, _)) | Operation::Defined { function, .. } => {
                function.name.starts_with("exp")
            }
            _ => false,
        })
    }

    /// Takes every step. `operand` is given a group and the place of an operand. `reduce` gives the values of a reduction.
    #[inline]
    pub fn take(
        &self,
        roundoff: Roundoff,
        row: &Grouped,
        operand: impl Fn(usize, usize) -> Possible,
        reduce: impl Fn(Reduced) -> Possible,
        values: &mut RowValues,
    ) {
        let RowValues { steps, may_overflow } = values;
        steps.resize(self.0.len(), StepValues { detail: Detail::Row, all: Vec::new() });
        *may_overflow = false;
        for (id, &RowStep { ref operation, detail }) in self.0.iter().enumerate() {
            let (earlier, [own, ..]) = steps.split_at_mut(id) else { unreachable!("each step has room") };
            own.detail = detail;
            own.all.clear();
            match *operation {
                Operation::Length => own.all.push(Possible::only(row.length as f64)),
                Operation::Reduce(Reduction::Greatest, term) => own.all.push(reduce(greatest(row, &earlier[term]))),
                Operation::Reduce(reduction, term) => {
                    let mut sum = Sum::EMPTY;
                    row.for_each(detail.max(earlier[term].detail), |place, count| {
                        if count > 0.0 {
                            sum.add(earlier[term].at(place), count);
                        }
                        if reduction == Reduction::Scan {
                            own.all.push(reduce(sum.reduced(reduction, roundoff)));
                        }
                    });
                    *may_overflow |= roundoff.sum_may_overflow(sum.magnitude, sum.terms);
                    if reduction == Reduction::Sum {
                        let base = self.base_of_square(term);
                        let uncentred =
                            base.and_then(|base| self.minuend(base)).map(|x| sum_of_squares(row, &earlier[x]));
                        let plain = sum.reduced(reduction, roundoff);
                        own.all.push(reduce(Reduced { is_of_squares: base.is_some(), uncentred, ..plain }));
                    }
                }
                _ => row.for_each(detail, |place, _| {
                    let step = |id: StepId| earlier[id].at(place);
                    let value = match *operation {
                        // A product of intervals would not know that both factors are the same.
                        Operation::Node(Node::Binary(Binary::Arithmetic(Mul), x, y)) if x == y => {
                            roundoff.rounded(step(x).squared())
                        }
                        _ => operation.apply(roundoff, F32, step, |own| operand(place.group, own)),
                    };
                    if value.has_infinity()
                        && let Operation::Node(Node::Binary(Binary::Arithmetic(Add | Mul) | Binary::Pow, x, y)) =
                            *operation
                    {
                        *may_overflow |= !step(x).has_infinity() && !step(y).has_infinity();
                    }
                    own.all.push(value);
                }),
            }
        }
    }

    /// The step that this one is the square of, if it is one.
    fn base_of_square(&self, id: StepId) -> Option<StepId> {
        let is_two = |id: StepId| matches!(self.0[id].operation, Operation::Constant(own) if own.single() == Some(2.0));
        match self.0[id].operation {
            Operation::Node(Node::Binary(Binary::Pow, base, power)) if is_two(power) => Some(base),
            Operation::Node(Node::Binary(Binary::Arithmetic(Mul), x, y)) if x == y => Some(x),
            _ => None,
        }
    }

    /// The `x` of a step that is `x - m`, with one `m` for the row.
    fn minuend(&self, id: StepId) -> Option<StepId> {
        let Operation::Node(Node::Binary(Binary::Arithmetic(Add), x, negated)) = self.0[id].operation else {
            return None;
        };
        let RowStep { operation, detail } = &self.0[negated];
        (matches!(operation, Operation::Node(Node::Neg(_))) && *detail == Detail::Row).then_some(x)
    }
}

fn greatest(row: &Grouped, terms: &StepValues) -> Reduced {
    let mut possible = Possible::only(f64::NEG_INFINITY);
    row.for_each(terms.detail, |place, count| {
        if count > 0.0 {
            possible = possible.maximum(terms.at(place), false);
        }
    });
    Reduced {
        reduction: Reduction::Greatest,
        possible,
        exact: possible,
        magnitude: 0.0,
        terms: 0.0,
        is_of_squares: false,
        uncentred: None,
    }
}

fn sum_of_squares(row: &Grouped, terms: &StepValues) -> f64 {
    let mut sum = 0.0;
    row.for_each(terms.detail, |place, count| sum += count * terms.at(place).finite_magnitude().powi(2));
    sum
}
