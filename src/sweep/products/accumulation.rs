//! Measures how a subject adds, with sums of three products: `large + small - large`.
//!
//! Such a sum is `small` if the subject keeps enough bits, and 0 if it does not. One call tries every size of `small`.
//! Where the three lie tells which adder is measured. Their order is not known, so each of them takes the middle place
//! in turn, and the fewest bits count.

use super::check::ProductCheck;
use super::factors::{Factors, Inner};
use super::space::Sizes;
use crate::Result;
use crate::float::{BF16, F16, F32, power_of_two};
use crate::reference::{ComputeType, OperandBits, Possible, ProductComputation};
use crate::sweep::shaped::ShapedSubject;
use crate::sweep::{PerSubject, Rule};

/// A library chooses its kernel by the shape, and splits a long inner dimension among many blocks.
const SHAPES: [Sizes; 3] = [
    Sizes { rows: 256, columns: 256, length: 1024 },
    Sizes { rows: 64, columns: 64, length: 64 },
    Sizes { rows: 16, columns: 16, length: 16384 },
];
/// Both factors of the large product are 2 to this power. Each of them fits fp8, and their product fits f16.
const LARGE_EXPONENT: i32 = 7;
/// Each row halves the left factor of the small product, and each column its right one, for this many.
const HALVINGS: usize = 16;
const MOST_BITS: usize = 2 * (HALVINGS - 1);
/// A subject that seems to keep fewer bits has some other fault.
const FEWEST_BITS: usize = 5;
/// The numbers of products that a tensor core may add at once.
const AT_ONCE: [usize; 5] = [4, 8, 16, 32, 64];
const TF32_BITS: usize = 10;
const UNIT: &str = " fraction bits";

/// The fewest fraction bits that a measured text tells of. A report has only the text.
pub fn fewest_bits(text: &str) -> Option<u32> {
    let bits = |part: &str| part.split_once(UNIT)?.0.rsplit(' ').next()?.parse().ok();
    text.split(';').filter(|part| !part.contains("at least")).flat_map(bits).min()
}

/// The places of the large product, of the small one, and of the one that cancels the large one.
#[derive(Clone, Copy)]
struct Places {
    large: usize,
    small: usize,
    cancelling: usize,
}

impl Places {
    fn in_every_order([first, second, third]: [usize; 3]) -> [Self; 3] {
        [[first, second, third], [second, first, third], [second, third, first]]
            .map(|[large, small, cancelling]| Self { large, small, cancelling })
    }
}

/// What one adder keeps.
#[derive(Clone, Copy)]
struct Kept {
    bits: usize,
    places: Places,
}

/// What one shape shows.
struct Adders<'a> {
    probe: Probe<'a>,
    neighbours: Kept,
    /// The sum that is carried from some neighbours to the others.
    carried: Kept,
    distant: Kept,
}

#[derive(Clone, Copy)]
struct Probe<'a> {
    check: &'a ProductCheck,
    subject: &'a dyn ShapedSubject,
    sizes: Sizes,
    /// The bits of each operand that is not a factor.
    further: OperandBits,
    /// The result of a smaller product could not be told from that of 0.
    most_bits: usize,
}

/// Says how the subject adds, at the shape where it keeps the fewest bits. The text is empty if that cannot be told.
pub fn measure(check: &ProductCheck, subject: &dyn ShapedSubject) -> Result<String> {
    let ProductCheck { function, space, .. } = check;
    if !function.factor_formats().iter().all(|format| format.is_float()) {
        return Ok(String::new());
    }
    let mut all = Vec::new();
    let mut shapes =
        SHAPES.map(|own| space.shrunk(function, Sizes { length: space.length_near(own.length), ..own })).to_vec();
    shapes.retain(|own| own.rows.min(own.columns) >= HALVINGS && own.length >= AT_ONCE[0]);
    for sizes in shapes {
        // A bias hides nothing if it is 0, and a scale nothing if it is 1.
        let probes = [1.0, 0.0].map(|further| Probe::new(check, subject, sizes, further));
        let probe = probes.into_iter().max_by_key(|own| own.most_bits).filter(|own| own.most_bits > FEWEST_BITS);
        all.extend(probe.map(Probe::adders).transpose()?.flatten());
    }
    let fewest = |own: &&Adders| own.neighbours.bits.min(own.carried.bits).min(own.distant.bits);
    all.iter().min_by_key(fewest).map_or(Ok(String::new()), Adders::describe)
}

/// The large product, after so many halvings.
fn product(halvings: usize) -> f64 {
    power_of_two(2 * LARGE_EXPONENT - halvings as i32)
}

impl<'a> Probe<'a> {
    fn new(check: &'a ProductCheck, subject: &'a dyn ShapedSubject, sizes: Sizes, value: f64) -> Self {
        let mut further = OperandBits::default();
        let signature = check.function.shaped.signature;
        check.function.further().for_each(|place| further[place] = signature.format(place).round(value));
        let probe = Self { check, subject, sizes, further, most_bits: 0 };
        let of_zero = check.verdicts.typical(probe.possible(0.0));
        Self { most_bits: (1..=MOST_BITS).take_while(|&bits| !probe.gives(product(bits), of_zero)).count(), ..probe }
    }

    /// The values of the result, where the product is exactly this.
    fn possible(self, product: f64) -> Possible {
        let mut computation = ProductComputation::new(&self.check.function, ComputeType::Format(F32), false);
        computation.after_product(Possible::only(product), 0.0, &self.further)
    }

    fn gives(self, product: f64, got: u64) -> bool {
        let rule = Rule { tolerance: 1, zero_any: true, ..Rule::default() };
        self.check.verdicts.with(rule).passes(self.possible(product), got)
    }

    /// Calls the subject on three products, whose left and right factors `factors` gives for a row and for a column. Gives
    /// the results of the first [`HALVINGS`] rows and columns.
    fn call(self, places: Places, factors: [&dyn Fn(usize) -> [f64; 3]; 2]) -> Result<Vec<Vec<u64>>> {
        let Self { check, subject, sizes: Sizes { rows, columns, length }, further, .. } = self;
        let function = &check.function;
        let mut group_of = vec![3; length];
        (0..).zip([places.large, places.small, places.cancelling]).for_each(|(group, place)| group_of[place] = group);
        let [left, right] = [(0, rows), (1, columns)].map(|(operand, count)| {
            let values = (0..count).flat_map(|index| factors[operand](index % HALVINGS).into_iter().chain([0.0]));
            values.map(|value| function.factor_formats()[operand].round(value)).collect()
        });
        let further = function.further().map(|place| vec![further[place]; rows * columns]).collect();
        let factors = Factors { inner: Inner::new(group_of, 4), left, right, spikes: vec![None; rows], further };
        let slot = check.called(PerSubject { subject, against: None }, factors, None)?;
        let got = |row, column| slot.results(function.shaped.result_array(), row, column).got;
        Ok((0..HALVINGS).map(|row| (0..HALVINGS).map(|column| got(row, column)).collect()).collect())
    }

    /// The results for each number of halvings of the small product, which starts as `share` of the large one.
    fn sums(self, places: Places, share: f64) -> Result<Vec<Vec<u64>>> {
        let [large, halved] =
            [|_| power_of_two(LARGE_EXPONENT), |times: usize| power_of_two(LARGE_EXPONENT - times as i32)];
        let left = |row| [large(row), share * halved(row), -large(row)];
        let results = self.call(places, [&left, &|column| [large(column), halved(column), large(column)]])?;
        let diagonal =
            |sum: usize| results.iter().zip(0..=sum).flat_map(|(all, row)| all.get(sum - row).copied()).collect();
        Ok((0..=self.most_bits).map(diagonal).collect())
    }

    /// It is `None` if the results are not those of an adder.
    fn kept(self, places: Places) -> Result<Option<Kept>> {
        let sums = self.sums(places, 1.0)?;
        let all_give = |halvings: usize, value: f64| sums[halvings].iter().all(|&got| self.gives(value, got));
        let bits = (1..sums.len()).take_while(|&halvings| all_give(halvings, product(halvings))).count();
        // The first product that is not kept is a tie, which may go either way. Any later one is lost, or is rounded up to
        // the last bit if it is added to the negative product and the sum is truncated.
        let is_lost = |halvings: usize| all_give(halvings, 0.0) || all_give(halvings, product(bits));
        let loses_the_rest = (bits + 2..sums.len()).all(is_lost);
        Ok((bits >= FEWEST_BITS && loses_the_rest).then_some(Kept { bits, places }))
    }

    fn fewest(self, all: impl IntoIterator<Item = Places>) -> Result<Option<Kept>> {
        let all: Option<Vec<Kept>> = all.into_iter().map(|places| self.kept(places)).collect::<Result<_>>()?;
        Ok(all.and_then(|all| all.into_iter().min_by_key(|own| own.bits)))
    }

    fn adders(self) -> Result<Option<Adders<'a>>> {
        let last = self.sizes.length - 1;
        let neighbours = self.fewest(Places::in_every_order([0, 1, 2]))?;
        let carried = self.fewest([Places { large: 0, small: 1, cancelling: last }])?;
        let distant = self.fewest(Places::in_every_order([0, last.div_ceil(2), last]))?;
        Ok((|| Some(Adders { probe: self, neighbours: neighbours?, carried: carried?, distant: distant? }))())
    }

    /// Says how many bits an adder keeps, and what it does with three quarters of its last one, and with half of that.
    fn describe(self, Kept { bits, places }: Kept) -> Result<String> {
        if bits == self.most_bits {
            return Ok(format!("at least {bits}{UNIT}"));
        }
        let sums = self.sums(places, 1.5)?;
        let all_give = |halvings: usize, value: f64| {
            sums.iter().skip(halvings).take(1).flatten().all(|&got| self.gives(value, got))
        };
        let rounding = match () {
            _ if all_give(bits + 1, 0.0) => ", and truncates",
            _ if all_give(bits + 1, product(bits)) && all_give(bits + 2, 0.0) => ", and rounds to nearest",
            _ => "",
        };
        let format = [F16, BF16].into_iter().find(|own| own.mantissa_bits() as usize == bits);
        Ok(format!("{bits}{UNIT}{}{rounding}", format.map(|own| format!(", as {} does", own.name)).unwrap_or_default()))
    }

    /// How many fraction bits of a left factor count, if that is fewer than its format and the adder have.
    fn operand_bits(self, adder: usize) -> Result<Option<usize>> {
        let most = (self.check.function.factor_formats()[0].mantissa_bits() as usize).min(adder).min(HALVINGS);
        let large = power_of_two(LARGE_EXPONENT);
        let left = |row: usize| [large * (1.0 + power_of_two(-1 - row as i32)), 0.0, -large];
        let results = self.call(Places { large: 0, small: 1, cancelling: 2 }, [&left, &|_| [large; 3]])?;
        let bits = (0..most).take_while(|&row| self.gives(product(row + 1), results[row][0])).count();
        Ok((FEWEST_BITS..most).contains(&bits).then_some(bits))
    }
}

impl Adders<'_> {
    fn describe(&self) -> Result<String> {
        let Self { probe, neighbours, carried, distant } = *self;
        let partial = if distant.bits < carried.bits { distant } else { carried };
        let mut parts = Vec::new();
        if let Some(bits) = probe.operand_bits(neighbours.bits)? {
            parts.push(format!(
                "cuts its operands to {bits}{UNIT}{}",
                if bits == TF32_BITS { ", which is TF32" } else { "" }
            ));
        }
        if partial.bits < neighbours.bits {
            let count =
                self.at_once()?.map_or("neighbouring products".into(), |count| format!("{count} products at a time"));
            parts.push(format!("adds {count} with {}", probe.describe(neighbours)?));
            parts.push(format!("holds partial sums with {}", probe.describe(partial)?));
        } else {
            parts.push(format!("adds with {}", probe.describe(neighbours)?));
        }
        if distant.bits > neighbours.bits.min(partial.bits) && distant.bits < probe.most_bits {
            parts.push(format!("adds distant partial sums with {}", probe.describe(distant)?));
        }
        let Sizes { rows, columns, length } = probe.sizes;
        Ok(format!("at m = {rows}, n = {columns} and k = {length}, it {}", parts.join("; it ")))
    }

    /// How many neighbours are added with more bits than a partial sum has, if a tensor core could add so many.
    fn at_once(&self) -> Result<Option<usize>> {
        if self.neighbours.bits <= F32.mantissa_bits() as usize {
            return Ok(None);
        }
        for count in AT_ONCE.into_iter().filter(|&count| count < self.probe.sizes.length) {
            let kept = self.probe.kept(Places { large: 0, small: 1, cancelling: count })?;
            if kept.is_some_and(|own| own.bits < self.neighbours.bits) {
                return Ok(Some(count));
            }
        }
        Ok(None)
    }
}
