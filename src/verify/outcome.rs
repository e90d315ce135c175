//! What verifying a closure found.

use std::fmt;

use crate::Result;
use crate::reference::Signature;
use crate::sweep::Waiver;
use crate::sweep::shaped::{Family, Setup, ShapedCheck};
use crate::sweep::{AdviceContext, Class, Domain, FrequencyVerdict, InputRange, Judge, Mismatch, Tally};

/// What [`verify`](super::verify) found. Printing it gives the counts and the worst input.
///
/// ```
/// use half::f16;
///
/// let outcome = ulpsweep::verify("abs", |x: f16| if x < f16::ZERO { -x } else { x });
/// assert_eq!((outcome.inputs(), outcome.failing()), (65_536, 1));
///
/// let worst = outcome.worst().unwrap();
/// assert_eq!((worst.operand_bits[0], worst.class), (0x8000, ulpsweep::Class::Sign));
/// ```
#[must_use = "a failure is returned, not raised; call `assert_ok`"]
pub struct Outcome {
    /// The error says why nothing could be judged.
    pub(crate) swept: Result<Swept>,
}

/// A finished sweep, with all that a report of it needs.
pub(crate) struct Swept {
    pub subject: String,
    /// The range of each of the judge's waivers, as it was written.
    #[cfg(feature = "full")]
    pub waived_ranges: Vec<String>,
    pub judged: Judged,
    pub range: Option<InputRange>,
    pub tally: Tally,
    pub seconds: f64,
}

/// What a sweep tried, and what judged it.
pub(crate) enum Judged {
    Elements {
        judge: Box<Judge>,
        domain: Box<Domain>,
        /// It is empty unless the rounding is stochastic.
        frequencies: FrequencyVerdict,
    },
    Shaped(Box<JudgedShaped>),
}

#[cfg_attr(not(feature = "full"), expect(dead_code, reason = "only a report reads all of it"))]
pub(crate) struct JudgedShaped {
    pub family: &'static Family,
    pub setup: Setup,
    pub check: Box<dyn ShapedCheck>,
    pub waivers: Vec<Waiver>,
    pub accumulation: String,
}

/// One input whose result is not the correctly rounded one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// The bit pattern of each operand. A row, a product and a query have two values of their pattern, and its length.
    pub operand_bits: Vec<u64>,
    /// The value of each operand.
    pub operands: Vec<f64>,
    /// The closure's result.
    pub got: f64,
    /// The correctly rounded result.
    pub want: f64,
    /// How the two differ. Only [`Class::Within`] passes without a waiver.
    pub class: Class,
    /// The error against the unrounded true value, or infinity where that has no meaning.
    pub ulp: f64,
}

impl Outcome {
    /// Whether some inputs were judged, none failed and none was undecided. A stochastic rounding must also have been shown
    /// to have no bias.
    pub fn is_ok(&self) -> bool {
        let is_unproved = self.frequencies().is_some_and(|own| own.proves_nothing);
        self.inputs() > 0 && self.failing() == 0 && self.undecided() == 0 && !self.is_biased() && !is_unproved
    }

    /// Whether a stochastic rounding chose some neighbours too often or too seldom.
    pub fn is_biased(&self) -> bool {
        self.frequencies().is_some_and(|own| own.biases().next().is_some())
    }

    /// Panics with the printed outcome, unless [it is ok](Outcome::is_ok).
    #[track_caller]
    pub fn assert_ok(&self) {
        assert!(self.is_ok(), "{self}");
    }

    /// Why nothing was judged, such as an unknown op or a closure of the wrong shape. The counts are then zero.
    pub fn error(&self) -> Option<&crate::Error> {
        self.swept.as_ref().err()
    }

    /// How many inputs were judged.
    pub fn inputs(&self) -> u64 {
        self.measure(|tally| tally.counts.inputs)
    }

    /// How many results are not the correctly rounded one, whether they pass or not.
    pub fn differing(&self) -> u64 {
        self.measure(|tally| tally.counts.differing)
    }

    /// How many results fail.
    pub fn failing(&self) -> u64 {
        self.measure(|tally| tally.counts.failing)
    }

    /// How many inputs a formula could not be rounded at. They keep the outcome from being ok.
    pub fn undecided(&self) -> u64 {
        self.measure(|tally| tally.counts.undecided)
    }

    /// How many inputs do not count as judged, since the [compute type](super::Check::compute_type) could give nearly
    /// anything there.
    pub fn unconstrained(&self) -> u64 {
        self.measure(|tally| tally.counts.unconstrained)
    }

    /// The greatest finite error of a differing result, in ULP.
    pub fn max_ulp(&self) -> f64 {
        self.measure(Tally::max_ulp)
    }

    /// The gravest difference.
    pub fn worst(&self) -> Option<Difference> {
        let swept = self.swept.as_ref().ok()?;
        Some(difference(swept.signature(), swept.tally.worst()?))
    }

    /// The differences, by input. A sweep of more than 65,536 inputs keeps only some, the worst among them.
    pub fn differences(&self) -> impl Iterator<Item = Difference> {
        self.swept.iter().flat_map(|swept| {
            let signature = swept.signature();
            swept.tally.rows.iter().map(move |row| difference(signature, row))
        })
    }

    fn frequencies(&self) -> Option<&FrequencyVerdict> {
        match &self.swept.as_ref().ok()?.judged {
            Judged::Elements { frequencies, .. } => Some(frequencies),
            Judged::Shaped(_) => None,
        }
    }

    fn measure<T: Default>(&self, of: impl Fn(&Tally) -> T) -> T {
        self.swept.as_ref().map(|swept| of(&swept.tally)).unwrap_or_default()
    }
}

fn difference(signature: Signature, row: &Mismatch) -> Difference {
    Difference {
        operands: signature.operands().zip(row.operands).map(|(own, bits)| own.format.decode(bits)).collect(),
        operand_bits: row.operands[..signature.arity as usize].to_vec(),
        got: signature.result.decode(row.got),
        want: signature.result.decode(row.want),
        class: row.verdict.class,
        ulp: row.verdict.ulp,
    }
}

impl Swept {
    /// That of the tally's rows.
    fn signature(&self) -> Signature {
        match &self.judged {
            Judged::Elements { judge, .. } => judge.function.signature(),
            Judged::Shaped(own) => own.check.coverage().reported.signature,
        }
    }

    /// The counts, and then a line for each thing that there is to say of them.
    fn lines(&self) -> Vec<String> {
        let Self { judged, tally, range, .. } = self;
        let signature = self.signature();
        let faults = tally.describe_faults(Some(signature));
        match judged {
            Judged::Elements { judge, domain, frequencies } => {
                let is_sampled = u128::from(domain.count()) < range.clone().unwrap_or_default().inputs(signature);
                let counts = format!(
                    "{}: {}",
                    judge.function,
                    tally.describe(if is_sampled { "chosen inputs" } else { "inputs" })
                );
                let setup = AdviceContext {
                    signature,
                    function: Some(judge.function),
                    rule: judge.rule,
                    direction: judge.function.rounding.direction,
                    range: range.as_ref(),
                    may_add_range: range.is_none() && !is_sampled,
                };
                let advice =
                    tally.advice(setup).map(|own| own.describe(|options| options.join(" "))).unwrap_or_default();
                let errors = tally
                    .describe_loosest(Some(signature))
                    .into_iter()
                    .chain(faults)
                    .chain(tally.describe_bias(judge.rule));
                [counts].into_iter().chain(errors).chain(advice).chain(frequencies.describe()).collect()
            }
            Judged::Shaped(own) => {
                let JudgedShaped { family, check, accumulation, .. } = &**own;
                let counts = format!("{}: {}", check.function(), tally.describe(family.unit));
                let diagnosis =
                    (tally.counts.failing > 0).then(|| format!("diagnosis: {}", check.diagnose(tally, accumulation)));
                let notes =
                    [check.coverage().description, accumulation.clone()].into_iter().filter(|own| !own.is_empty());
                [counts].into_iter().chain(diagnosis).chain(faults).chain(notes).collect()
            }
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let verdict = match () {
            _ if self.is_ok() => "pass",
            _ if self.failing() > 0 || self.is_biased() => "fail",
            _ => "inconclusive",
        };
        match &self.swept {
            Ok(swept) => write!(f, "{verdict}: {}", swept.lines().join("\n")),
            Err(error) => write!(f, "error: {error}"),
        }
    }
}

impl fmt::Debug for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
