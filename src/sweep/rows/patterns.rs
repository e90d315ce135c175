//! Makes the row that an input's number stands for.
//!
//! The patterns are those of the *swept* operand, which is the first that has a value for each element. Every other
//! operand gets a seeded value for each group of columns.

use std::fmt;

use super::space::Call;
use crate::Result;
use crate::hash::mix;
use crate::reference::directed::Pool;
use crate::reference::formula::Run;
use crate::reference::runs::within;
use crate::reference::{Extent, OperandBits, Row, RowFunction};
use crate::sweep::InputRange;
use crate::sweep::shaped::SHORT;
use crate::sweep::shaped::values::{self, PARTNERS, Seeded, beside, factor, nearest, sampled, visited_column};

/// One value visits every column of a [`SHORT`] row, and this many of any other.
const VISITED_OF_LONG_ROW: usize = 16;
/// The visitor has such a magnitude. Its exponential overflows f32, so a maximum that misses it shows. Its square fits f16.
const VISITOR: std::ops::Range<f64> = 96.0..240.0;
/// An ordinary row has up to this many different values.
const ORDINARY_GROUPS: usize = 31;
/// The spread of an ordinary row, and its mean as a multiple of that. The small spreads let a norm's `eps` show.
const SPREADS: [f64; 8] = [1.0, 1.0, 1.0, 4.0, 32.0, 0.0625, 0.003, 0.0001];
const MEANS: [f64; 8] = [0.0, 0.0, 0.0, 0.0, 1.0, -1.0, 16.0, -100.0];

/// How the rows of a call are chosen.
#[derive(Clone, Copy, PartialEq)]
pub enum Series {
    /// Each value is `a` in each kind of row.
    Whole,
    /// One value visits the columns of a row of zeros, and then each kind of row has seeded values.
    Sampled,
    /// One value visits both ends of a row. Then come masked rows, and some of seeded kinds.
    Few,
    Ordinary,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    /// `a` is everywhere.
    Constant,
    /// `a` is in one column, and `b` in the others.
    OneAmongMany { column: usize },
    /// One of the two values comes before `split`, and the other from there on.
    TwoRuns { split: usize, starts_with_a: bool },
    /// Seeded values at one scale. `a` is the first, and `b` the last.
    Ordinary,
    /// The user has written the row out.
    Given,
}

/// The kinds of row are the constant one, and each partner in each of the two other patterns.
const KINDS: u64 = 1 + 2 * PARTNERS.len() as u64;

/// This kind and the next have a mask as their `b`.
const FIRST_MASKED_KIND: u64 = KINDS - 4;

pub struct Patterns {
    /// There is one for each operand.
    pools: Vec<Pool>,
    extents: Vec<Extent>,
    swept: usize,
    /// The place of a backward pass's incoming gradient.
    incoming: Option<usize>,
    /// The positive and the negative values that visit the columns.
    visitors: [Vec<std::ops::Range<u64>>; 2],
}

impl Patterns {
    /// How many rows [`Series::Few`] needs.
    pub const FEW_ROWS: usize = 12;

    pub fn new(function: &RowFunction, range: Option<&InputRange>) -> Result<Self> {
        let signature = function.signature;
        let incoming = function.gradient.map(|_| signature.last());
        let range = range.cloned().unwrap_or_default();
        let mut axes = range.axes(&function.definition.name, signature)?;
        if let Some(place) = incoming.filter(|&place| !range.names(signature.name(place))) {
            axes[place] = InputRange::default().runs(signature, place);
        }
        let pools = values::pools(signature, &axes)?;
        let swept = function.swept_operand();
        let Pool { format, all, ordinary, .. } = &pools[swept];
        let visitors = [false, true].map(|is_negative| {
            let mut runs = within(all, *format, VISITOR);
            runs.retain(|run| (format.decode(run.start) < 0.0) == is_negative);
            if runs.is_empty() { ordinary.clone() } else { runs }
        });
        Ok(Self { pools, extents: function.extents.clone(), swept, incoming, visitors })
    }

    pub fn describe_values(&self) -> &'static str {
        values::describe_turns(&self.pools[self.swept])
    }

    fn values(&self) -> u64 {
        values::turns(&self.pools[self.swept])
    }

    /// How many rows [`Series::Whole`] needs.
    pub fn whole_rows(&self, length: usize) -> usize {
        (self.values() * if length == 1 { 1 } else { KINDS }) as usize
    }

    /// How many rows of [`Series::Sampled`] have a visitor.
    pub fn position_rows(length: usize) -> usize {
        2 * if length <= SHORT { length } else { VISITED_OF_LONG_ROW }
    }

    pub fn of<'a>(&'a self, call: &'a Call) -> CallRows<'a> {
        let mut seeded = Seeded(mix(!call.first_input));
        let mut row = Row::default();
        let groups = if call.series == Series::Ordinary { call.length.min(ORDINARY_GROUPS) } else { 2 };
        if call.series == Series::Ordinary {
            let mut group = 0;
            for column in 0..call.length {
                // No two neighbours are in one group, and each group has a column.
                group = if column < groups { column } else { (group + 1 + seeded.below(groups - 1)) % groups };
                row.columns.runs.push(Run { group, columns: column..column + 1 });
            }
            row.columns.count(groups);
        }
        // The columns of a pattern's groups change from row to row, so only an ordinary call can vary a weight.
        let mut shared = vec![OperandBits::default(); groups];
        for (place, pool) in
            self.pools.iter().enumerate().filter(|&(place, _)| self.extents[place] == Extent::PerColumn)
        {
            let constant = pool.pick(&pool.ordinary, seeded.next());
            for values in &mut shared {
                values[place] = if call.series == Series::Ordinary { factor(pool, &mut seeded) } else { constant };
            }
        }
        row.values = shared;
        CallRows { patterns: self, call, row }
    }
}

/// The rows of one call, which it makes one at a time.
pub struct CallRows<'a> {
    patterns: &'a Patterns,
    call: &'a Call,
    row: Row,
}

/// A row, and what a report says of it.
pub struct MadeRow<'a> {
    pub row: &'a Row,
    pub pattern: Pattern,
    pub a: u64,
    pub b: u64,
}

impl CallRows<'_> {
    pub fn row(&mut self, index: usize) -> MadeRow<'_> {
        let Self { patterns, call, .. } = *self;
        let Patterns { pools, extents, swept, incoming, .. } = patterns;
        let mut seeded = Seeded(mix(call.first_input + index as u64));
        let turn = call.skipped + index as u64;
        let is_visited = match call.series {
            Series::Sampled => turn < Patterns::position_rows(call.length) as u64,
            Series::Few => turn < 4,
            _ => false,
        };
        let pattern = match call.series {
            Series::Ordinary => self.ordinary(&mut seeded),
            Series::Sampled if is_visited => {
                self.visited(visited_column(call.length, turn as usize / 2, &mut seeded), turn, &mut seeded)
            }
            Series::Few if is_visited => self.visited(if turn < 2 { 0 } else { call.length - 1 }, turn, &mut seeded),
            Series::Few => {
                let kind = if turn < 8 { FIRST_MASKED_KIND + turn % 2 } else { seeded.next() % KINDS };
                self.of_kind(kind, pools[*swept].pick(&pools[*swept].ordinary, seeded.next()), &mut seeded)
            }
            Series::Sampled => self.of_kind(turn % KINDS, sampled(&pools[*swept], &mut seeded), &mut seeded),
            Series::Whole => {
                let a = pools[*swept].in_turn(turn % patterns.values(), patterns.values(), seeded.next());
                self.of_kind(turn / patterns.values() % KINDS, a, &mut seeded)
            }
        };
        for (place, pool) in pools.iter().enumerate().filter(|(place, _)| place != swept) {
            let of_row = if is_visited { pool.pick(&pool.ordinary, seeded.next()) } else { factor(pool, &mut seeded) };
            for values in &mut self.row.values {
                values[place] = match extents[place] {
                    Extent::PerColumn => continue,
                    Extent::PerRow => of_row,
                    _ if is_visited || pattern == Pattern::Ordinary => pool.pick(&pool.ordinary, seeded.next()),
                    _ if *incoming == Some(place) => factor(pool, &mut seeded),
                    _ => beside(pool, pools[*swept].format.decode(values[*swept]), &mut seeded),
                };
            }
        }
        let Row { columns, values } = &self.row;
        let last = if pattern == Pattern::Ordinary { columns.runs[call.length - 1].group } else { 1 };
        MadeRow { row: &self.row, pattern, a: values[0][*swept], b: values[last][*swept] }
    }

    fn ordinary(&mut self, seeded: &mut Seeded) -> Pattern {
        let Patterns { pools, swept, .. } = self.patterns;
        let pool = &pools[*swept];
        let spread = if pool.format.is_float() { SPREADS[seeded.below(SPREADS.len())] } else { 32.0 };
        let mean = spread * MEANS[seeded.below(MEANS.len())];
        for values in &mut self.row.values {
            values[*swept] = nearest(pool, mean + spread * seeded.normal(), seeded);
        }
        Pattern::Ordinary
    }

    /// The visitor's sign changes from turn to turn.
    fn visited(&mut self, column: usize, turn: u64, seeded: &mut Seeded) -> Pattern {
        let pool = &self.patterns.pools[self.patterns.swept];
        let a = pool.pick(&self.patterns.visitors[turn as usize % 2], seeded.next());
        self.set(Pattern::OneAmongMany { column }, a, pool.or_ordinary(0, seeded.next()))
    }

    fn of_kind(&mut self, kind: u64, a: u64, seeded: &mut Seeded) -> Pattern {
        let length = self.call.length;
        if kind == 0 || length == 1 {
            return self.set(Pattern::Constant, a, a);
        }
        let pattern = match kind % 2 {
            1 => Pattern::OneAmongMany { column: seeded.below(length) },
            _ => {
                // Two halves of opposite signs cancel.
                let split = if seeded.below(4) == 0 { length / 2 } else { 1 + seeded.below(length - 1) };
                Pattern::TwoRuns { split, starts_with_a: seeded.below(2) == 0 }
            }
        };
        let b = PARTNERS[(kind as usize - 1) / 2].beside(&self.patterns.pools[self.patterns.swept], a, seeded);
        self.set(pattern, a, b)
    }

    /// Lays out a pattern in which `a` is the first group, and `b` the second.
    fn set(&mut self, pattern: Pattern, a: u64, b: u64) -> Pattern {
        let length = self.call.length;
        let pattern = if length == 1 { Pattern::Constant } else { pattern };
        let (first_group, ends) = match pattern {
            Pattern::OneAmongMany { column } => (1, [column, column + 1, length]),
            Pattern::TwoRuns { split, starts_with_a } => (usize::from(!starts_with_a), [split, length, length]),
            _ => (0, [length; 3]),
        };
        let Row { columns, values } = &mut self.row;
        columns.runs.clear();
        let mut start = 0;
        for (place, end) in ends.into_iter().enumerate() {
            columns.runs.extend((start < end).then_some(Run { group: (first_group + place) % 2, columns: start..end }));
            start = end;
        }
        columns.count(2);
        values[0][self.patterns.swept] = a;
        values[1][self.patterns.swept] = if pattern == Pattern::Constant { a } else { b };
        pattern
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Constant => f.write_str("constant: a everywhere"),
            Self::OneAmongMany { column } => write!(f, "one among many: a in column {column}, and b elsewhere"),
            Self::TwoRuns { split, starts_with_a: true } => write!(f, "two runs: {split} of a, and then b"),
            Self::TwoRuns { split, starts_with_a: false } => write!(f, "two runs: {split} of b, and then a"),
            Self::Ordinary => f.write_str("ordinary: seeded values, the first a and the last b"),
            Self::Given => f.write_str("as given"),
        }
    }
}
