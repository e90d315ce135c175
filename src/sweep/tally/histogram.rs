//! Exact statistics of all of a sweep's differences, however few rows it keeps.
//!
//! All of it is sums, minima and maxima, so parts merge in any order to the same result.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasherDefault, Hasher};

use serde::{Deserialize, Serialize};

use crate::reference::{MOST_OPERANDS, Numbering, OperandBits};
use crate::sweep::{Binade, Class, StepBucket};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    pub distances: Distances,
    /// Each differing input is counted once for each of its operands.
    pub histogram: BTreeMap<Bin, BinCount>,
}

/// How far finite results are from finite references.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Distances {
    /// How many results are greater in magnitude than the reference's.
    pub above: u64,
    /// How many are smaller.
    pub below: u64,
    pub max_abs: f64,
    /// The greatest distance as a share of the reference, where that is not zero.
    pub max_rel: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Bin {
    /// The operand's place, counted from 0.
    pub operand: u8,
    pub binade: Binade,
    pub sort: Sort,
}

/// What the differences of one bin have in common beside their operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sort {
    pub class: Class,
    pub waived: bool,
    /// Whether every operand of the input is finite.
    pub finite: bool,
    pub steps: StepBucket,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct BinCount {
    pub count: u64,
    /// The least and the greatest bit pattern that the operand has among them.
    pub first_bits: u64,
    pub last_bits: u64,
    pub max_steps: i64,
    /// It is 0 where no result has a finite distance.
    pub max_abs: f64,
}

/// Differences of one class and one bucket of steps, at inputs whose operands share their binades.
pub(crate) struct BinBatch {
    pub class: Class,
    pub waived: bool,
    pub count: u64,
    /// The operands of the first input and of the last.
    pub first: OperandBits,
    pub last: OperandBits,
    pub max_steps: i64,
    pub distances: Distances,
}

/// The binades of an input's operands.
#[derive(Clone, Copy)]
pub(crate) struct Binades {
    /// Only the first `arity` have a meaning.
    each: [Binade; MOST_OPERANDS],
    arity: usize,
    /// Whether every operand is finite.
    finite: bool,
}

impl Binades {
    #[inline(always)]
    pub fn of(numbering: Numbering, operands: &OperandBits) -> Self {
        let signature = numbering.signature;
        let mut each = [Binade::of(signature.format(0), operands[0]); _];
        (1..signature.arity as usize)
            .for_each(|place| each[place] = Binade::of(signature.format(place), operands[place]));
        Self { each, arity: signature.arity as usize, finite: each.iter().all(|binade| binade.is_finite()) }
    }
}

impl Distances {
    /// Those of one result, which are all zero unless both values are finite.
    #[inline(always)]
    pub(crate) fn between(got: f64, want: f64) -> Self {
        let distance = (got - want).abs();
        if !distance.is_finite() {
            return Self::default();
        }
        Self {
            above: (got.abs() > want.abs()).into(),
            below: (got.abs() < want.abs()).into(),
            max_abs: distance,
            max_rel: if want == 0.0 { 0.0 } else { distance / want.abs() },
        }
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, other: Self) {
        self.above += other.above;
        self.below += other.below;
        self.max_abs = self.max_abs.max(other.max_abs);
        self.max_rel = self.max_rel.max(other.max_rel);
    }
}

impl Sort {
    pub fn fails(self) -> bool {
        self.class != Class::Within && !self.waived
    }
}

impl BinCount {
    #[inline(always)]
    pub(crate) fn add(&mut self, other: Self) {
        self.count += other.count;
        self.first_bits = self.first_bits.min(other.first_bits);
        self.last_bits = self.last_bits.max(other.last_bits);
        self.max_steps = self.max_steps.max(other.max_steps);
        self.max_abs = self.max_abs.max(other.max_abs);
    }
}

impl Statistics {
    pub(crate) fn add(&mut self, other: Self) {
        self.distances.add(other.distances);
        for (bin, count) in other.histogram {
            self.histogram.entry(bin).and_modify(|own| own.add(count)).or_insert(count);
        }
    }

    /// The bins of the first operand, which hold each differing input once.
    pub fn once_each(&self) -> impl Iterator<Item = (&Bin, &BinCount)> {
        self.histogram.iter().take_while(|(bin, _)| bin.operand == 0)
    }
}

/// Builds one thread's statistics.
#[derive(Default)]
pub(crate) struct StatisticsBuilder {
    pub distances: Distances,
    /// A look-up in the tree of the statistics is too slow for every batch, so the bins are found by their keys.
    bins: HashMap<u64, (Bin, BinCount), BuildHasherDefault<KeyHasher>>,
}

impl Bin {
    /// A number that no other bin has.
    #[inline(always)]
    fn key(self) -> u64 {
        let Sort { class, waived, finite, steps } = self.sort;
        let bytes = [steps.0, class as u8, waived.into(), finite.into(), self.operand, 0, 0, 0];
        u64::from_le_bytes(bytes) | (self.binade.hash() as u64) << 40
    }
}

/// Hashes one [`Bin::key`], far more quickly than the standard hasher.
#[derive(Default)]
struct KeyHasher(u64);

impl Hasher for KeyHasher {
    fn write(&mut self, _: &[u8]) {
        unreachable!("a key is one u64");
    }

    #[inline(always)]
    fn write_u64(&mut self, key: u64) {
        // The high bits of the product depend on all of the key, and the table reads the low ones too.
        let product = key.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.0 = product ^ product >> 40;
    }

    #[inline(always)]
    fn finish(&self) -> u64 {
        self.0
    }
}

impl StatisticsBuilder {
    #[inline(always)]
    pub fn record(&mut self, Binades { each, arity, finite }: Binades, batch: BinBatch) {
        self.distances.add(batch.distances);
        let sort = Sort { class: batch.class, waived: batch.waived, finite, steps: StepBucket::of(batch.max_steps) };
        for (operand, &binade) in each[..arity].iter().enumerate() {
            let bin = Bin { operand: operand as u8, binade, sort };
            let count = BinCount {
                count: batch.count,
                first_bits: batch.first[operand],
                last_bits: batch.last[operand],
                max_steps: batch.max_steps,
                max_abs: batch.distances.max_abs,
            };
            match self.bins.get_mut(&bin.key()) {
                Some((_, own)) => own.add(count),
                None => _ = self.bins.insert(bin.key(), (bin, count)),
            }
        }
    }

    pub fn finish(self) -> Statistics {
        Statistics { distances: self.distances, histogram: self.bins.into_values().collect() }
    }
}
