//! Attention on given formats, and the values that a query's results may have in a compute type.
//!
//! The result is the mean of the values, weighted by `softmax(scale * dot(q, k))`. A head's keys fall into a few *groups*,
//! in each of which all keys are equal, and all values too. A kernel may lose this much, where `u` is the compute type's
//! unit roundoff:
//!
//! ```text
//! a score of t terms, beside the greatest score m    (2 t + 2) u sum(abs(terms)) + 2 u abs(m)
//! the argument of its exponential                    4 ULP of f32 of sum(abs(terms)) + abs(m) + 1
//! a weight                                           one rounding to the format of the values, before or after the division
//! the two sums over n keys, and their quotient       (3 n + 2) u and 4 ULP of f32, of sum(weight * abs(value))
//! the sum of the weights, if it is kept as a log     2 u (abs(m) + log(n)), of that same sum
//! ```
//!
//! A compute type that is narrower than f32 would let a sum of a few dozen keys be nearly anything. So all of that is
//! then still in f32, and only a score, or its query, may be rounded to the narrow type, twice in all.
//!
//! An error in a weight that reaches both sums moves the result only by its share of `value - result`.

use strum::VariantArray;

use super::computation::least_normal;
use super::formula::{Allowed, DotBound, Factor, Flush, Roundoff, Sums};
use super::shaped::{check_formats, refuse};
use super::{
    ComputeType, Declared, Interface, Parameter, Parameters, Possible, ShapedDefinition, ShapedFunction, Signature,
};
use crate::float::{F32, power_of_two};
use crate::{Error, Result};

const COUNTS: &[&str] = &["batch", "heads", "queries", "n", "dim"];
const OPERANDS: [&str; 3] = ["q", "k", "v"];
const USUAL_DIM: usize = 64;
const MOST_DIM: usize = 1024;
const LIBRARY_ULP: f64 = 4.0;
/// If the weights or the sums may be off by more than this share, any result passes.
const MOST_DOUBT: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString, VariantArray)]
pub enum AttentionForm {
    /// The number of queries is not that of the keys.
    #[strum(serialize = "attention")]
    Cross,
    #[strum(serialize = "self_attention")]
    Square,
    /// Each query sees the keys up to and with its own place.
    #[strum(serialize = "causal_attention")]
    Causal,
}

pub struct Attention {
    pub shaped: ShapedFunction,
    pub form: AttentionForm,
    pub dim: usize,
    pub scale: f64,
}

/// The keys and the values of one head, read for a compute type.
pub struct KeyGroups {
    /// Both have `dim` elements for each group.
    keys: Vec<Factor>,
    values: Vec<f64>,
    /// Whether any key has an infinity or a NaN in each dimension.
    is_special: Vec<bool>,
}

impl Attention {
    pub fn new(definition: &ShapedDefinition) -> Result<Self> {
        let ShapedDefinition { name, format, parameters, .. } = definition;
        let unknown = |_| Error::unknown("op", name, AttentionForm::VARIANTS.iter().map(ToString::to_string));
        let form = name.parse().map_err(unknown)?;
        let unread = [
            ("--define", definition.formula.is_some()),
            ("--grad", definition.gradient.is_some()),
            ("--results", !definition.results.is_empty()),
            ("--per-column", !definition.per_column.is_empty()),
        ];
        if let Some((flag, _)) = unread.into_iter().find(|&(_, is_given)| is_given) {
            return refuse(format!("{flag} does not apply to {name}"));
        }
        if let Some(other) = parameters.iter().find(|own| !["dim", "scale"].contains(&&*own.name)) {
            return refuse(format!("{name} has no parameter `{}`; it has dim and scale", other.name));
        }
        let given = |name: &str| parameters.iter().find(|own| own.name == name);
        let dim = match given("dim") {
            None => USUAL_DIM,
            Some(own) if own.is_integer && (1.0..=MOST_DIM as f32).contains(&own.value) => own.value as usize,
            Some(_) => return refuse(format!("--param dim is a whole number from 1 to {MOST_DIM}")),
        };
        let scale = given("scale").map_or((1.0 / (dim as f64).sqrt()) as f32, |own| own.value);

        let by_default = OPERANDS.map(|name| Declared { name: name.into(), format: None });
        let listed = if definition.operands.is_empty() { &by_default[..] } else { &definition.operands };
        let operands: Vec<Declared> = listed.iter().map(|own| own.or_format(*format)).collect();
        definition.check_names(&operands, &[COUNTS, &["scale"]].concat())?;
        let interface = Interface::new(&operands, &[], 0)?;
        let result = definition.target.unwrap_or(*format);
        let signature = Signature { operand: *format, result, arity: operands.len() as u32, interface };
        check_formats(signature)?;
        if operands.len() != OPERANDS.len() || signature.arrays().iter().any(|own| !own.format.is_float()) {
            return refuse(format!("{name} takes the three float operands q, k and v, and gives a float"));
        }
        let parameters =
            Parameters::default().with(Parameter { name: "scale".into(), value: scale, is_integer: false });
        let shaped = ShapedFunction { parameters, ..ShapedFunction::new(definition, signature, COUNTS) };
        Ok(Self { shaped, form, dim, scale: scale.into() })
    }
}

/// One group's part in a query's results. Each field is for all of its keys together, as a share of all weights.
#[derive(Clone, Copy, Default)]
struct Weight {
    share: f64,
    /// What the error of its score may change that by.
    score_doubt: f64,
    /// What rounding the weights may change it by.
    rounding_doubt: f64,
}

/// The shares by which the sum of a query's weights may be off, and by which adding and dividing may change a result.
#[derive(Clone, Copy)]
struct Doubts {
    of_weights: f64,
    of_sums: f64,
}

/// What is added up over the groups, for each dimension of a result.
#[derive(Default)]
struct Columns {
    mean: Vec<f64>,
    magnitude: Vec<f64>,
    score_loss: Vec<f64>,
    /// What rounded weights lose if only the sum of the values has them.
    loss_in_one_sum: Vec<f64>,
    loss_in_both_sums: Vec<f64>,
}

/// One thread's room for working attention out on queries.
pub struct AttentionComputation<'a> {
    function: &'a Attention,
    /// The model of a fault may change this and the next.
    pub scale: f64,
    /// The unit roundoff of the weights.
    pub weight_unit: f64,
    /// The compute type, if it is narrower than f32.
    scores_in: Option<Roundoff>,
    roundoff: Roundoff,
    bound: DotBound,
    scores: Vec<Sums>,
    weights: Vec<Weight>,
    columns: Columns,
    allowed: Vec<Allowed>,
}

impl<'a> AttentionComputation<'a> {
    /// If it `flushes`, a subnormal operand, weight or result may become zero.
    pub fn new(function: &'a Attention, compute_type: ComputeType, flushes: bool) -> Self {
        let [chosen, in_f32] = [compute_type, ComputeType::Format(F32)].map(|own| Roundoff::new(own, flushes));
        let scores_in = Some(chosen).filter(|own| own.unit > in_f32.unit);
        let roundoff = if scores_in.is_some() { in_f32 } else { chosen };
        let weight_unit = power_of_two(-1 - function.shaped.signature.format(2).mantissa_bits() as i32);
        let bound = DotBound::new(roundoff, [0, 1].map(|place| function.shaped.signature.format(place)));
        let (scores, weights, columns, allowed) = Default::default();
        Self {
            function,
            scale: function.scale,
            weight_unit,
            scores_in,
            roundoff,
            bound,
            scores,
            weights,
            columns,
            allowed,
        }
    }

    /// Both lists have the bits of `dim` elements for each group.
    pub fn read(&self, keys: &[u32], values: &[u32]) -> KeyGroups {
        let Attention { ref shaped, dim, .. } = *self.function;
        let [key_format, value_format] = [1, 2].map(|place| shaped.signature.format(place));
        let keys: Vec<Factor> = keys.iter().map(|&bits| Factor::new(key_format, bits.into(), self.roundoff)).collect();
        let is_special = (0..dim).map(|at| keys[at..].iter().step_by(dim).any(|key| !key.value.is_finite())).collect();
        KeyGroups { keys, values: values.iter().map(|&bits| value_format.decode(bits.into())).collect(), is_special }
    }

    /// What each of a query's results may be. It sees so many keys of each group.
    #[inline(always)]
    pub fn allowed(&mut self, query: &[u32], groups: &KeyGroups, counts: &[f64]) -> &[Allowed] {
        self.score(query, groups, counts.len());
        let everywhere = match self.weigh(counts) {
            Ok(doubts) => return self.average(groups, counts.iter().sum(), doubts),
            Err(everywhere) => everywhere,
        };
        self.allowed.clear();
        self.allowed.resize(self.function.dim, everywhere);
        &self.allowed
    }

    /// The greatest score of the last query, among these keys.
    pub fn greatest_score(&self, counts: &[f64]) -> f64 {
        let seen = self.scores.iter().zip(counts).filter(|&(_, &count)| count > 0.0);
        seen.map(|(sums, _)| self.scale * sums.value).fold(f64::NEG_INFINITY, f64::max)
    }

    #[inline(always)]
    fn score(&mut self, query: &[u32], groups: &KeyGroups, group_count: usize) {
        let format = self.function.shaped.signature.format(0);
        self.scores.clear();
        self.scores.resize(group_count, Sums::default());
        for (at, &bits) in query.iter().enumerate().filter(|&(at, &bits)| bits != 0 || groups.is_special[at]) {
            let factor = Factor::new(format, bits.into(), self.roundoff);
            let keys = groups.keys[at..].iter().step_by(query.len());
            self.scores.iter_mut().zip(keys).for_each(|(sums, &key)| sums.add(factor, key, 1.0));
        }
    }

    /// Works the weights out. Where they cannot be, it gives what holds for every result.
    #[inline(always)]
    fn weigh(&mut self, counts: &[f64]) -> std::result::Result<Doubts, Allowed> {
        let open = Allowed { possible: Possible::ANYTHING, is_open: true };
        let Self { scale, weight_unit, scores_in, roundoff, bound, .. } = *self;
        let seen = || self.scores.iter().zip(counts).filter(|&(_, &count)| count > 0.0);
        if seen().any(|(sums, _)| (scale * sums.value).is_nan()) {
            return Err(Allowed { possible: Possible::NAN, is_open: false });
        }
        let greatest = self.greatest_score(counts);
        // Kernels differ on a query whose keys are all masked.
        let may_overflow =
            |sums: &Sums| sums.reach * scale.abs().max(1.0) * 2.0 > scores_in.unwrap_or(roundoff).max_finite;
        if !greatest.is_finite() || seen().any(|(sums, _)| may_overflow(sums)) {
            return Err(open);
        }
        let total: f64 = seen().map(|(sums, count)| count * (scale * sums.value - greatest).exp()).sum();
        let format = self.function.shaped.signature.format(2);
        let flushed_below = if roundoff.flush == Flush::Never { 0.0 } else { least_normal(format) };
        let weight = |(&sums, &count): (&Sums, &f64)| {
            if count == 0.0 {
                return Weight::default();
            }
            let shifted = scale * sums.value - greatest;
            let sizes = scale.abs() * sums.reach + greatest.abs();
            let in_library = LIBRARY_ULP * roundoff.library_ulp * (sizes + 1.0);
            let in_product = bound.loss(sums) + scores_in.map_or(0.0, |own| 2.0 * own.unit * sums.reach);
            let error = scale.abs() * in_product + 2.0 * roundoff.unit * (sizes + 1.0) + in_library;
            let [each, most] = [shifted, shifted + error].map(|own| own.exp() / total);
            // A fast exponential flushes its result, whatever the kernel does elsewhere.
            let may_be_flushed = each < least_normal(F32) || each * total < flushed_below;
            let rounding = if may_be_flushed { most } else { most.min(weight_unit * most.max(least_normal(format))) };
            Weight { share: count * each, score_doubt: count * (most - each), rounding_doubt: count * rounding }
        };
        self.weights.clear();
        self.weights.extend(self.scores.iter().zip(counts).map(weight));
        let of_weights: f64 = self.weights.iter().map(|own| own.score_doubt + own.rounding_doubt).sum();
        let keys: f64 = counts.iter().sum();
        let roundings = 3.0 * keys + 2.0 + 2.0 * (greatest.abs() + keys.ln());
        let of_sums = roundings * roundoff.unit + LIBRARY_ULP * roundoff.library_ulp;
        if of_weights <= MOST_DOUBT && of_sums <= MOST_DOUBT { Ok(Doubts { of_weights, of_sums }) } else { Err(open) }
    }

    #[inline(always)]
    fn average(&mut self, groups: &KeyGroups, keys: f64, doubts: Doubts) -> &[Allowed] {
        let Self { function, roundoff, ref weights, ref mut columns, ref mut allowed, .. } = *self;
        let dim = function.dim;
        let Columns { mean, magnitude, score_loss, loss_in_one_sum, loss_in_both_sums } = columns;
        let [mean, magnitude, score_loss, loss_in_one_sum, loss_in_both_sums] =
            [mean, magnitude, score_loss, loss_in_one_sum, loss_in_both_sums].map(|column| {
                column.clear();
                column.resize(dim, 0.0);
                &mut column[..dim]
            });
        let [value_floor, result_floor] =
            [function.shaped.signature.format(2), function.shaped.signature.result].map(least_normal);
        let weighted =
            || weights.iter().zip(groups.values.chunks_exact(dim)).filter(|(own, _)| own.share + own.score_doubt > 0.0);
        for (weight, values) in weighted() {
            for (at, &value) in values[..dim].iter().enumerate() {
                mean[at] += weight.share * value;
                magnitude[at] += weight.share * if value == 0.0 { 0.0 } else { value.abs().max(value_floor) };
            }
        }
        for (weight, values) in weighted() {
            for (at, &value) in values[..dim].iter().enumerate() {
                let distance = (value - mean[at]).abs();
                score_loss[at] += weight.score_doubt * distance;
                loss_in_one_sum[at] += weight.rounding_doubt * value.abs();
                loss_in_both_sums[at] += weight.rounding_doubt * distance;
            }
        }
        let underflow = match roundoff.flush {
            Flush::Never => (keys + 1.0) * 2.0 * roundoff.unit * roundoff.min_normal,
            _ => (keys + 1.0) * roundoff.min_normal + value_floor,
        };
        allowed.clear();
        allowed.extend((0..dim).map(|at| {
            let in_weights =
                (score_loss[at] + loss_in_one_sum[at].max(loss_in_both_sums[at])) / (1.0 - doubts.of_weights);
            let loss = in_weights + doubts.of_sums * magnitude[at] + underflow;
            let possible = Possible { low: mean[at] - loss, high: mean[at] + loss, may_be_nan: false };
            // The sum of the values is not divided until its end.
            let is_open = keys * magnitude[at] > roundoff.max_finite;
            Allowed { possible: roundoff.flush.apply(possible, result_floor), is_open }
        }));
        allowed
    }
}
