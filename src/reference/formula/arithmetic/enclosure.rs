//! An enclosure in three f64s, with arithmetic that has no branch, so that loops over it become vectors.
//!
//! Like a [`HeadTail`], it keeps an exact head apart from a tail, and so knows which side of a tie a value lies on. The
//! tail is relative, so a zero, an infinity or a NaN is held in the head alone, where IEEE 754's rules apply.
//!
//! Each bound below is made with at most 6 roundings, each within 2^-53 of the terms that [`SLACK`] is taken of.

use super::endpoint::Arithmetic::{Add, Div};
use super::head_tail::HeadTail;
use crate::float::power_of_two;

pub const SLACK: f64 = power_of_two(-50);
/// The magnitudes of an ordinary head. Together with the limits of a tail, they keep every step within f64's range.
pub const LEAST_HEAD: f64 = power_of_two(-420);
pub const MOST_HEAD: f64 = power_of_two(420);
/// The magnitudes of an end of a tail, unless it is zero or infinite.
const LEAST_TAIL: f64 = power_of_two(-160);
const MOST_TAIL: f64 = power_of_two(160);
/// The `low` of a value whose sign is not known.
const UNSIGNED: f64 = -2.0;
const INF: f64 = f64::INFINITY;

/// The value `head * (1 + t)`, where t is 0 if both ends are, and otherwise lies strictly between `low` and `high`.
///
/// `low` is at least -1, unless it is [`UNSIGNED`]. Then only the magnitude is known to be less than that at `high`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Enclosure {
    pub head: f64,
    pub low: f64,
    pub high: f64,
}

/// The lesser of two numbers, or `b` if either is NaN. It is one instruction, where `f64::min` is three.
#[inline(always)]
pub fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline(always)]
pub fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
fn either(test: bool, yes: f64, no: f64) -> f64 {
    if test { yes } else { no }
}

impl Enclosure {
    /// Nothing is known of it, not even whether it is a number.
    pub const UNKNOWN: Self = Self { head: 1.0, low: f64::NAN, high: f64::NAN };
    pub const NAN: Self = Self { head: f64::NAN, low: 0.0, high: 0.0 };

    #[inline(always)]
    pub fn exact(value: f64) -> Self {
        Self::new(value, 0.0, 0.0, true)
    }

    /// Brings the parts within their limits. A special head is exact, so it needs a known sign.
    #[inline(always)]
    pub fn new(head: f64, low: f64, high: f64, is_signed: bool) -> Self {
        let size = head.abs();
        let is_ordinary = (size > 0.0) & (size < INF);
        let low = either(low.abs() < LEAST_TAIL, either(low < 0.0, -LEAST_TAIL, 0.0), low);
        let low = either(is_signed, either((size < LEAST_HEAD) | (low < -1.0), -1.0, low), UNSIGNED);
        let high = either(high.abs() < LEAST_TAIL, either(high > 0.0, LEAST_TAIL, 0.0), high);
        let high = either((size > MOST_HEAD) | (high > MOST_TAIL), INF, high);
        let ordinary = Self { head: lesser(greater(size, LEAST_HEAD), MOST_HEAD).copysign(head), low, high };
        let special = Self { head, low: 0.0, high: 0.0 };
        Self::choose(is_ordinary, ordinary, special).only_if(is_ordinary | is_signed)
    }

    /// Encloses what lies strictly between two f64s, or is both.
    pub fn between(low: f64, high: f64) -> Self {
        if low == high {
            return Self::exact(low);
        }
        let (inner, outer) = if low.abs() < high.abs() { (low, high) } else { (high, low) };
        if low < 0.0 && high > 0.0 {
            return Self::new(outer, 0.0, 0.0, false);
        }
        // An end that is a short number, such as an asymptote, makes the more useful head.
        let is_inner_shorter = inner.to_bits().trailing_zeros() > outer.to_bits().trailing_zeros();
        match () {
            _ if inner == 0.0 && outer.is_infinite() => Self::new(outer.signum(), -1.0, INF, true),
            _ if outer.is_infinite() || is_inner_shorter && outer.abs() < 2.0 * inner.abs() => {
                Self::new(inner, 0.0, (outer - inner) / inner * (1.0 + SLACK), true)
            }
            _ => Self::new(outer, (inner - outer) / outer * (1.0 + SLACK), 0.0, true),
        }
    }

    /// Encloses a value of the plain reference. Its head is the value's own, or else the nearest of 24 bits.
    pub fn enclosing(value: &HeadTail, bits: usize) -> Option<Self> {
        if let Some(exact) = value.exact() {
            return Some(Self::exact(exact));
        }
        let whole = value.whole(bits)?;
        let loose = Self::between(whole.low.to_f64(false), whole.high.to_f64(true));
        let shortened = f64::from_bits((loose.head.to_bits() + (1 << 28)) >> 29 << 29);
        let head = value.head().and_then(|head| head.exact()).unwrap_or(shortened);
        if !(loose.high - loose.low < 0.25 && (LEAST_HEAD..=MOST_HEAD).contains(&head.abs())) {
            return Some(loose);
        }
        let tail = value.apply(Add, &(-head).into(), bits)?.whole(bits)?.apply(Div, &head.into(), bits)?;
        Some(Self::new(head, tail.low.to_f64(false), tail.high.to_f64(true), true))
    }

    #[inline(always)]
    pub fn choose(test: bool, yes: Self, no: Self) -> Self {
        let Self { head, low, high } = no;
        Self { head: either(test, yes.head, head), low: either(test, yes.low, low), high: either(test, yes.high, high) }
    }

    /// Itself if `is_valid`, and otherwise unknown. A NaN head comes only from operands that make it certain.
    #[inline(always)]
    pub fn only_if(self, is_valid: bool) -> Self {
        Self::choose(is_valid | self.head.is_nan(), self, Self::UNKNOWN)
    }

    #[inline(always)]
    pub fn is_known(self) -> bool {
        self.low <= self.high
    }

    /// Whether it is known, and so is its sign.
    #[inline(always)]
    pub fn is_signed(self) -> bool {
        (self.low >= -1.0) & self.is_known()
    }

    #[inline(always)]
    pub fn is_exact(self) -> bool {
        (self.low == 0.0) & (self.high == 0.0)
    }

    /// Whether it is exactly a zero, an infinity or NaN.
    #[inline(always)]
    pub fn is_special(self) -> bool {
        !((self.head.abs() > 0.0) & (self.head.abs() < INF))
    }

    /// A bound that the magnitude exceeds, unless it is exact. The value must be signed.
    #[inline(always)]
    pub fn least_size(self) -> f64 {
        let size = self.head.abs();
        let bound = size.mul_add(self.low, size) * (1.0 - SLACK);
        either(self.low >= 0.0, greater(bound, size), bound)
    }

    /// A bound that the magnitude falls short of, unless it is exact.
    #[inline(always)]
    pub fn most_size(self) -> f64 {
        let size = self.head.abs();
        let bound = size.mul_add(self.high, size) * (1.0 + SLACK);
        either(self.high <= 0.0, lesser(bound, size), bound)
    }

    /// The lower and the upper bound of a known value.
    #[inline(always)]
    pub fn bounds(self) -> [f64; 2] {
        let outer = self.most_size();
        let inner = either(self.is_signed(), self.least_size(), -outer);
        let is_negative = self.head.is_sign_negative();
        [either(is_negative, -outer, inner), either(is_negative, -inner, outer)]
    }

    #[inline(always)]
    pub fn neg(self) -> Self {
        Self { head: -self.head, ..self }
    }

    /// (1 + s)(1 + t) = 1 + s + t (1 + s), which rises with both.
    #[inline(always)]
    pub fn mul(self, other: Self) -> Self {
        #[inline(always)]
        fn end(s: f64, t: f64, outward: f64) -> f64 {
            let cross = t * (1.0 + lesser(s, MOST_TAIL));
            (s.abs() + cross.abs()).mul_add(outward, s + cross)
        }
        let head = self.head * other.head;
        let lost = either(self.head.mul_add(other.head, -head) == 0.0, 0.0, f64::EPSILON);
        let low = end(self.low, other.low, -SLACK) - lost;
        let high = end(self.high, other.high, SLACK) + lost;
        Self::new(head, low, high, self.is_signed() & other.is_signed()).only_if(self.is_known() & other.is_known())
    }

    /// (1 + s) / (1 + t) = 1 + (s - t) / (1 + t), which rises with s and falls with t.
    #[inline(always)]
    pub fn div(self, other: Self) -> Self {
        #[inline(always)]
        fn end(s: f64, t: f64, outward: f64) -> f64 {
            let t = lesser(t, MOST_TAIL);
            let excess = (s - t) / (1.0 + t);
            excess.abs().mul_add(outward, excess)
        }
        let head = self.head / other.head;
        let lost = either(head.mul_add(other.head, -self.head) == 0.0, 0.0, f64::EPSILON);
        let low = end(self.low, other.high, -SLACK) - lost;
        let high = end(self.high, other.low, SLACK) + lost;
        Self::new(head, low, high, self.is_signed()).only_if(self.is_known() & other.is_signed())
    }

    /// The head is the sum of the heads if that is exact, and otherwise the greater of them. If the rest is not small
    /// beside that, an end of the enclosure takes its place.
    #[inline(always)]
    pub fn add(self, other: Self) -> Self {
        let is_other_greater = self.head.abs() < other.head.abs();
        let major = Self::choose(is_other_greater, other, self);
        let minor = Self::choose(is_other_greater, self, other);
        let sum = major.head + minor.head;
        let is_sum_exact = sum - major.head == minor.head;

        // From here on, the major head counts as positive.
        let sign = 1f64.copysign(major.head);
        let base = either(is_sum_exact, sum, major.head) * sign;
        let [of_major, of_minor] = [major.head * sign, minor.head * sign];
        let kept = either(is_sum_exact, 0.0, 1.0);
        let major_ends = [of_major * major.true_low(), of_major * major.high];
        let minor_ends = [of_minor * (kept + minor.true_low()), of_minor * (kept + minor.high)];
        let [minor_low, minor_high] = [lesser(minor_ends[0], minor_ends[1]), greater(minor_ends[0], minor_ends[1])];
        let below = (major_ends[0].abs() + minor_low.abs()).mul_add(-SLACK, major_ends[0] + minor_low);
        let above = (major_ends[1].abs() + minor_high.abs()).mul_add(SLACK, major_ends[1] + minor_high);
        let spread = greater(below.abs(), above.abs());
        let is_near = spread * 256.0 < base;

        let [least, most] = [base + below, base + above];
        let is_most_outer = most.abs() >= least.abs();
        let [inner, outer] = [either(is_most_outer, least, most), either(is_most_outer, most, least)];
        let is_bounded = outer.abs() < INF;
        let centre = either(is_bounded, outer, greater(inner.abs(), LEAST_HEAD).copysign(outer));
        let are_alike = major.is_signed() & minor.is_signed() & (of_minor >= 0.0);
        let is_signed = (least >= 0.0) | (most <= 0.0) | are_alike;

        let head = either(is_near, base, centre);
        let scale = 1.0 / head;
        let low = either(is_near, below * scale, inner * scale - (1.0 + SLACK));
        let high = either(is_near, above * scale, either(is_bounded, SLACK, INF));
        let is_plain = !sum.is_finite() | (spread == 0.0);
        let [low, high] = [either(is_plain, 0.0, low), either(is_plain, 0.0, high)];
        let is_known = self.is_known() & other.is_known();
        let is_nan = sum.is_nan();
        let head = either(is_plain, sum, either(is_known, head * sign, 1.0));
        Self::new(head, low, high, is_signed | is_plain).only_if(is_known | is_nan)
    }

    /// The least that t can be, whether the sign is known or not.
    #[inline(always)]
    fn true_low(self) -> f64 {
        either(self.low < -1.0, UNSIGNED - self.high, self.low)
    }

    /// sqrt(1 + t) = 1 + t / (1 + sqrt(1 + t)).
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        #[inline(always)]
        fn end(t: f64, outward: f64) -> f64 {
            let excess = t / (1.0 + (1.0 + lesser(t, MOST_TAIL)).sqrt());
            excess.abs().mul_add(outward, excess)
        }
        let head = self.head.sqrt();
        let lost = either(head.mul_add(head, -self.head) == 0.0, 0.0, f64::EPSILON);
        let root = Self::new(head, end(self.low, -SLACK) - lost, end(self.high, SLACK) + lost, true);
        Self::choose(self.is_signed(), root, Self::UNKNOWN)
    }
}
