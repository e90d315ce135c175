//! The rule that sorts a result into a class.

use serde::{Deserialize, Serialize};

use crate::float::Format;
use crate::reference::Function;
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
    /// A wrong boolean or integer.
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
    /// A finite result this close to the reference passes too.
    pub atol: Option<f64>,
    /// Whether NaNs must also agree in sign and payload.
    pub nan_bits: bool,
    /// Whether subnormal inputs may be read as zero, and subnormal results flushed.
    pub ftz: bool,
    /// Whether the reference is another subject. Errors are then measured from its result, not from the true value.
    pub against_subject: bool,
}

impl Rule {
    /// The rule with the tolerance that was chosen, or else the op's own. An integer or a boolean has none.
    pub fn with_tolerance(self, chosen: Option<u32>, function: Function) -> Self {
        Self { tolerance: chosen.filter(|_| function.to.is_float()).unwrap_or(function.op.tolerance), ..self }
    }

    pub fn checked(self) -> Result<Self> {
        let refusal = match () {
            _ if self.nan_bits && !self.against_subject => {
                "--nan bits needs --against: the exact reference has no NaN payloads"
            }
            _ if self.atol.is_some_and(|atol| !atol.is_finite() || atol < 0.0) => {
                "--atol must be a finite number, and not negative"
            }
            _ => return Ok(self),
        };
        Err(Error::Usage(refusal.into()))
    }

    /// The command-line options that give it, but for its tolerance and its reference. A report stores these.
    pub fn options(self) -> Vec<String> {
        let atol = self.atol.map(|atol| format!("--atol={atol:?}"));
        [atol, self.nan_bits.then(|| "--nan=bits".into()), self.ftz.then(|| "--ftz".into())]
            .into_iter()
            .flatten()
            .collect()
    }

    /// Reads back what [`Rule::options`] gives.
    pub fn from_options(text: &str) -> Option<Self> {
        let mut rule = Self::default();
        for option in text.split_whitespace() {
            match option.split_once('=').unwrap_or((option, "")) {
                ("--atol", distance) => rule.atol = Some(distance.parse().ok()?),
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
        Some(match () {
            _ if got == want => return None,
            _ if !format.is_float() => Class::Value,
            _ if format.is_nan(got) && format.is_nan(want) && !self.nan_bits => return None,
            _ if format.is_nan(got) || format.is_nan(want) => Class::Nan,
            _ if format.is_infinite(got) || format.is_infinite(want) => Class::Inf,
            _ if self.atol.is_some_and(|atol| (format.decode(got) - format.decode(want)).abs() <= atol) => {
                Class::Within
            }
            _ if (got ^ want) & format.sign_bit() != 0 => Class::Sign,
            _ if format.steps(got, want) <= self.tolerance.into() => Class::Within,
            _ if format.magnitude(got) == 0 && format.is_subnormal(want) => Class::Flush,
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
        assert_eq!(rule.classify(BOOL, 0, 1), Some(Class::Value));
        assert_eq!(Rule { nan_bits: true, ..rule }.classify(F16, 0x7fff, 0x7e00), Some(Class::Nan));
        assert_eq!(Rule::default().classify(F16, 0x3bff, 0x3c00), Some(Class::Ulp));
    }
}
