//! How much a failure matters to a user, which decides what is shown first. It never changes a verdict.

use super::advice::Zone;
use crate::reference::Signature;
use crate::sweep::{Binade, Class, Mismatch};

/// Cancellation in f32 leaves absolute errors up to about this size.
const TINY_ERROR: f64 = 4e-6;
/// The square of an operand beyond this is close to overflowing f32.
const HUGE_OPERAND: f64 = 1e18;

/// The variants run from the mildest to the gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Gravity {
    #[strum(to_string = "only signs of zero are wrong")]
    SignOfZero,
    #[strum(to_string = "underflow or tiny errors, away from ordinary inputs")]
    Underflow,
    #[strum(to_string = "wrong at infinite, NaN or huge inputs")]
    ExtremeInput,
    #[strum(to_string = "tiny errors at ordinary inputs")]
    TinyError,
    #[strum(to_string = "wrong at unusual inputs")]
    FiniteInput,
    #[strum(to_string = "wrong at ordinary inputs")]
    OrdinaryInput,
    #[strum(to_string = "leaves results unwritten, or writes outside its output")]
    Memory,
}

impl Mismatch {
    /// The absolute error, if both results are finite numbers of a float format.
    pub fn distance(&self, signature: Option<Signature>) -> Option<f64> {
        let result = signature.filter(|_| self.verdict.class < Class::Value)?.result;
        Some((result.decode(self.got) - result.decode(self.want)).abs()).filter(|distance| distance.is_finite())
    }

    /// A scenario's checks have no operands, and each counts as an ordinary input.
    pub fn gravity(&self, signature: Option<Signature>) -> Gravity {
        let Some(own) = signature else { return Gravity::OrdinaryInput };
        let zone = |place: usize| Zone::of_operand(own, place, Binade::of(own.format(place), self.operands[place]));
        let is_ordinary = own.places().all(|place| zone(place) == Zone::Ordinary);
        // A huge operand explains an infinity or a NaN, but not a finite result that is wrong.
        let greatest = if self.verdict.class >= Class::Inf { HUGE_OPERAND } else { f64::MAX };
        let is_moderate = own.places().all(|place| own.format(place).decode(self.operands[place]).abs() <= greatest);
        match self.distance(signature) {
            _ if !self.verdict.class.has_result() => Gravity::Memory,
            Some(0.0) => Gravity::SignOfZero,
            Some(..=TINY_ERROR) if is_ordinary => Gravity::TinyError,
            Some(..=TINY_ERROR) => Gravity::Underflow,
            _ if is_ordinary => Gravity::OrdinaryInput,
            _ if is_moderate => Gravity::FiniteInput,
            _ => Gravity::ExtremeInput,
        }
    }
}
