//! The rule that sorts a result into a class.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::float::{Direction, F32, Format};
use crate::names::tidy;
use crate::reference::{ComputeType, Function};
use crate::{Error, Result};

/// How a result differs from the reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Class {
    /// Inside the tolerance: the only class that passes.
    Within,
    /// Further from the reference than the tolerance allows.
    Ulp,
    /// A zero where a subnormal was wanted.
    Flush,
    /// The sign bits differ.
    Sign,
    /// A wrong boolean or integer, or a byte with stray bits above its code.
    Value,
    /// One of the two results is infinite.
    Inf,
    /// One of the two results is a NaN.
    Nan,
    /// The subject never wrote the output.
    Unwritten,
    /// The subject wrote outside its output.
    Overrun,
}

impl Class {
    pub(crate) const COUNT: usize = Self::Overrun as usize + 1;

    pub(crate) const GRAVEST_FIRST: [Self; Self::COUNT] = {
        use Class::*;
        [Overrun, Unwritten, Nan, Inf, Value, Sign, Flush, Ulp, Within]
    };

    pub(crate) fn named(name: &str) -> Result<Self> {
        let all = Self::GRAVEST_FIRST;
        let found = all.into_iter().find(|class| class.to_string() == tidy(name));
        found.ok_or_else(|| Error::unknown("class", name, all.map(|class| class.to_string())))
    }

    /// Refuses a class that passes anyway, or that has no result to accept.
    pub(crate) fn waivable(self) -> Result<Self> {
        match self == Self::Within || !self.has_result() {
            true => Err(Error::Usage(format!("the class `{self}` cannot be waived"))),
            false => Ok(self),
        }
    }

    /// Whether a difference of this class has a result that the subject wrote.
    pub(crate) fn has_result(self) -> bool {
        self < Self::Unwritten
    }
}

/// What counts as a match, and what passes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rule {
    /// A result may be this many representable values from the reference's.
    pub tolerance: u32,
    /// A result this many ULP from the true value passes. The tolerance in steps is then 0.
    pub max_ulp: Option<f64>,
    /// A finite result passes too if it is within `atol + rtol * |reference|` of the reference.
    pub atol: Option<f64>,
    pub rtol: Option<f64>,
    /// A result passes too if it is within the tolerance of one that this type's arithmetic could give.
    pub compute_type: Option<ComputeType>,
    /// The chances of a stochastic rounding must be right to this many bits.
    pub random_bits: Option<u32>,
    /// Whether +0 and -0 are the same.
    pub zero_any: bool,
    /// Whether NaNs must also agree in sign and payload.
    pub nan_bits: bool,
    /// Whether subnormal inputs may be read as zero, and subnormal results flushed.
    pub ftz: bool,
    /// Whether the reference is another subject. Errors are then measured from its result, not from the true value.
    pub against_subject: bool,
}

/// Covers a result that is rounded to f32, and then to a format of at most 16 bits. The quotient of two f32s can be so
/// near a tie of that format that the first rounding lands on it.
const TWICE_ROUNDED_ULP: f64 = 0.501;

/// The least `--max-ulp` that passes an error. The step below a power of two is only half a ULP, but where the true value
/// needs no rounding, it counts in full.
#[inline(always)]
pub(crate) fn least_max_ulp(ulp: f64, steps: i64, is_exact: bool) -> f64 {
    if is_exact { ulp.max(steps as f64) } else { ulp }
}

impl Rule {
    pub const RANDOM_BITS: RangeInclusive<u32> = 2..=24;
    /// It leaves room for a kernel that holds its random numbers and its fractions in f32.
    pub const DEFAULT_RANDOM_BITS: u32 = 20;

    /// The rule with the tolerance that was chosen, or else the op's own. An integer or a boolean has none, and a
    /// scaled cast must round to nearest, as a conversion must. A stochastic rounding must give a neighbour of a value
    /// that was computed in f32.
    pub fn with_tolerance(self, chosen: Option<u32>, function: Function) -> Self {
        if function.is_stochastic() {
            let compute_type = self.compute_type.or((!function.op.converts()).then_some(ComputeType::Format(F32)));
            return Self { tolerance: chosen.unwrap_or(0), compute_type, ..self };
        }
        // Arithmetic on integers has no negative zero.
        let has_only_integers = function.signature().operands().all(|operand| !operand.format.is_float());
        if has_only_integers && function.op.formula().is_some() && function.to.is_float() && !self.zero_any {
            return Self { zero_any: true, ..self }.with_tolerance(chosen, function);
        }
        if self.random_bits.is_some() {
            return Self { random_bits: None, ..self }.with_tolerance(chosen, function);
        }
        match chosen.or(self.max_ulp.map(|_| 0)).filter(|_| function.to.is_float()) {
            Some(tolerance) => Self { tolerance, ..self },
            None if function.is_scaled_cast() => {
                let has_wide_operand = function.signature().operands().any(|operand| operand.format.bits == 32);
                Self { tolerance: 0, max_ulp: has_wide_operand.then_some(TWICE_ROUNDED_ULP), ..self }
            }
            None if function.op.formula().is_some() && !function.to.is_float() => Self { tolerance: 0, ..self },
            None => Self { tolerance: function.op.tolerance, ..self },
        }
    }

    /// Refuses a tolerance of one step or more beside the fractional one that replaces it.
    pub fn refuse_both(self, steps_are_chosen: bool) -> Result<()> {
        match self.max_ulp {
            Some(_) if steps_are_chosen => Err(Error::Usage("--max-ulp replaces --ulp; give only one of them".into())),
            _ => Ok(()),
        }
    }

    /// Refuses the options that have no meaning for this function.
    pub fn fitting(self, function: Function) -> Result<Self> {
        let op = function.op;
        let refusal = match self.compute_type {
            // The nearest value would pass, and that is the usual fault.
            _ if self.max_ulp.is_some() && function.rounding.direction != Direction::Nearest => {
                "--max-ulp cannot tell which way a result was rounded; use --ulp with --rounding".into()
            }
            _ if function.is_stochastic() && (self.against_subject || op.differentiated_by().is_some()) => {
                "--rounding stochastic takes neither --against nor --grad".into()
            }
            Some(_) if self.against_subject => "--compute-type needs the exact reference, and not --against".into(),
            Some(_) if op.differentiated_by().is_some() => {
                "--compute-type cannot know the steps of a backward pass; give them with --define, and no --grad".into()
            }
            Some(_) if op.converts() || op.predicate => {
                format!("--compute-type does not apply to {}, which has no arithmetic", op.name)
            }
            _ => return Ok(self),
        };
        Err(Error::Usage(refusal))
    }

    /// Whether the steps and the ULP of a difference are all that can let it pass.
    pub(super) fn is_only_by_size(self) -> bool {
        !self.ftz && self.atol.is_none() && self.rtol.is_none() && self.compute_type.is_none()
    }

    /// Whether the sign of a zero counts. It cannot in a format that has only one zero.
    #[inline(always)]
    pub(super) fn zero_has_sign(self, format: Format) -> bool {
        !self.zero_any && format.has_negative_zero()
    }

    #[inline(always)]
    pub(crate) fn is_close(self, got: f64, want: f64) -> bool {
        (got - want).abs() <= self.atol.unwrap_or(0.0) + self.rtol.unwrap_or(0.0) * want.abs()
    }

    /// Whether `--max-ulp` lets a difference pass. Like a tolerance in steps, it never passes a wrong sign.
    #[inline(always)]
    pub(super) fn is_near_enough(
        self,
        format: Format,
        class: Class,
        got: u64,
        want: u64,
        origin: impl Fn() -> f64,
    ) -> bool {
        let Some(most) = self.max_ulp.filter(|_| class <= Class::Flush) else { return false };
        let origin = origin();
        let ulp = format.ulps(format.decode(got), origin);
        least_max_ulp(ulp, format.steps(got, want) as i64, origin == format.decode(want)) <= most
    }

    pub fn checked(self) -> Result<Self> {
        let refusal = match () {
            _ if self.nan_bits && !self.against_subject => {
                "--nan bits needs --against: the exact reference has no NaN payloads"
            }
            _ if self.atol.is_some_and(|atol| !atol.is_finite() || atol < 0.0) => {
                "--atol must be a finite number, and not negative"
            }
            _ if self.rtol.is_some_and(|rtol| !rtol.is_finite() || rtol < 0.0) => {
                "--rtol must be a finite number, and not negative"
            }
            _ if self.max_ulp.is_some_and(|ulp| !ulp.is_finite() || ulp < 0.5) => {
                "--max-ulp must be a finite number of at least 0.5, which is the error of correct rounding"
            }
            _ if self.random_bits.is_some_and(|bits| !Self::RANDOM_BITS.contains(&bits)) => {
                "--random-bits must be from 2 to 24"
            }
            _ => return Ok(self),
        };
        Err(Error::Usage(refusal.into()))
    }

    /// The command-line options that give it, but for its tolerance and its reference. A report stores these.
    pub fn options(self) -> Vec<String> {
        let options = [
            self.max_ulp.map(|ulp| format!("--max-ulp={ulp:?}")),
            self.atol.map(|atol| format!("--atol={atol:?}")),
            self.rtol.map(|rtol| format!("--rtol={rtol:?}")),
            self.compute_type.map(|own| format!("--compute-type={own}")),
            self.random_bits.map(|bits| format!("--random-bits={bits}")),
            self.zero_any.then(|| "--zero=any".into()),
            self.nan_bits.then(|| "--nan=bits".into()),
            self.ftz.then(|| "--ftz".into()),
        ];
        options.into_iter().flatten().collect()
    }

    /// Reads back what [`Rule::options`] gives.
    pub fn from_options(text: &str) -> Option<Self> {
        let mut rule = Self::default();
        for option in text.split_whitespace() {
            match option.split_once('=').unwrap_or((option, "")) {
                ("--atol", distance) => rule.atol = Some(distance.parse().ok()?),
                ("--rtol", share) => rule.rtol = Some(share.parse().ok()?),
                ("--max-ulp", ulp) => rule.max_ulp = Some(ulp.parse().ok()?),
                ("--compute-type", name) => rule.compute_type = Some(name.parse().ok()?),
                ("--random-bits", bits) => rule.random_bits = Some(bits.parse().ok()?),
                ("--zero", "any") => rule.zero_any = true,
                ("--nan", "bits") => rule.nan_bits = true,
                ("--ftz", "") => rule.ftz = true,
                _ => return None,
            }
        }
        Some(rule)
    }

    /// The class of `got` against `want`, or `None` if they match. The first line that applies decides.
    #[inline(always)]
    pub fn classify(self, format: Format, got: u64, want: u64) -> Option<Class> {
        let is_signless = |bits: u64| !self.zero_has_sign(format) && format.is_zero(bits);
        let has_distance = self.atol.is_some() || self.rtol.is_some();
        Some(match () {
            _ if got == want || is_signless(got) && is_signless(want) => return None,
            _ if !format.is_float() || format.is_stray(got | want) => Class::Value,
            _ if format.is_nan(got) && format.is_nan(want) && !self.nan_bits => return None,
            _ if format.is_nan(got) || format.is_nan(want) => Class::Nan,
            _ if format.is_infinite(got) || format.is_infinite(want) => Class::Inf,
            _ if has_distance && self.is_close(format.decode(got), format.decode(want)) => Class::Within,
            _ if (got ^ want) & format.sign_bit() != 0 && !is_signless(got) && !is_signless(want) => Class::Sign,
            _ if format.steps(got, want) <= self.tolerance.into() => Class::Within,
            _ if format.is_zero(got) && format.is_subnormal(want) => Class::Flush,
            _ => Class::Ulp,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::{BOOL, F16};

    #[test]
    fn the_first_line_that_applies_decides() {
        let rule = Rule { tolerance: 1, ..Rule::default() };
        let cases = [
            (0x3c00, 0x3c00, None),
            (0x7fff, 0xfe00, None),
            (0x7fff, 0x8000, Some(Class::Nan)),
            (0x7c00, 0x7c01, Some(Class::Nan)),
            (0x7bff, 0x7c00, Some(Class::Inf)),
            (0xfc00, 0x7c00, Some(Class::Inf)),
            (0x0000, 0x8000, Some(Class::Sign)),
            (0x0000, 0x0001, Some(Class::Within)),
            (0x3bff, 0x3c00, Some(Class::Within)),
            (0x8000, 0x8002, Some(Class::Flush)),
            (0x0002, 0x0000, Some(Class::Ulp)),
            (0x0000, 0x0400, Some(Class::Ulp)),
        ];
        for (got, want, class) in cases {
            assert_eq!(rule.classify(F16, got, want), class, "{got:#x} {want:#x}");
        }
        let absolute = Rule { atol: Some(0.5), ..rule };
        let classes = [(0xb400, 0x3400), (0xb401, 0x3400), (0x7e00, 0), (0x7bfe, 0x7bff)];
        let classes = classes.map(|(got, want)| absolute.classify(F16, got, want).unwrap());
        assert_eq!(classes, [Class::Within, Class::Sign, Class::Nan, Class::Within]);
        let relative = Rule { rtol: Some(0.25), atol: Some(0.5), ..rule };
        // At 2, that allows a distance of 1. It is measured from the reference, not from the result.
        let classes = [(0x4200, 0x4000), (0x4201, 0x4000), (0x3c00, 0x4000), (0x4000, 0x3c00)];
        let classes = classes.map(|(got, want)| relative.classify(F16, got, want).unwrap());
        assert_eq!(classes, [Class::Within, Class::Ulp, Class::Within, Class::Ulp]);
        let either_zero = Rule { zero_any: true, ..rule };
        let classes = [(0, 0x8000), (0, 0x8001), (0x8001, 0), (0, 0x8002), (0x8001, 0x0001)];
        let classes = classes.map(|(got, want)| either_zero.classify(F16, got, want));
        assert_eq!(classes, [None, Some(Class::Within), Some(Class::Within), Some(Class::Flush), Some(Class::Sign)]);
        assert_eq!(either_zero.classify(crate::float::row("i16"), 0, 0x8000), Some(Class::Value));
        assert_eq!(rule.classify(BOOL, 0, 1), Some(Class::Value));
        assert_eq!(Rule { nan_bits: true, ..rule }.classify(F16, 0x7fff, 0x7e00), Some(Class::Nan));
        assert_eq!(Rule::default().classify(F16, 0x3bff, 0x3c00), Some(Class::Ulp));
    }
}
