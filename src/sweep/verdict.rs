//! How one result differs from the right one, and the row that records it.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::Class;
use crate::float::Format;
use crate::reference::OperandBits;

/// How one result differs from the reference.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub class: Class,
    /// Representable values between the two results, or -1 where that has no meaning.
    pub steps: i64,
    /// The error against the unrounded true value; infinite where that has no meaning.
    pub ulp: f64,
    pub waived: bool,
}

/// Orders differences by size: those that have no result, a NaN or an infinity above the rest, then by steps and ULP.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size {
    /// The class, where all that have a finite distance count as one.
    pub gravity: Class,
    pub steps: i64,
    /// The bits of the error in ULP. An error is never negative, so they are ordered as it is.
    pub ulp_bits: u64,
}

/// Orders differences from harmless to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Severity {
    fails: bool,
    size: Size,
}

impl Verdict {
    /// A failure that has no size.
    pub const fn unmeasured(class: Class) -> Self {
        Self { class, steps: -1, ulp: f64::INFINITY, waived: false }
    }

    /// A difference of this class, with its size. `origin` gives the value that its ULP are measured from.
    #[inline(always)]
    pub(super) fn measured(class: Class, format: Format, got: u64, want: u64, origin: impl Fn() -> f64) -> Self {
        let steps = if class == Class::Nan { -1 } else { format.steps(got, want) as i64 };
        let ulp = match class {
            Class::Nan | Class::Inf => f64::INFINITY,
            Class::Value => steps as f64,
            _ => format.ulps(format.decode(got), origin()),
        };
        Self { class, steps, ulp, waived: false }
    }

    #[inline(always)]
    pub fn fails(&self) -> bool {
        self.class != Class::Within && !self.waived
    }

    #[inline(always)]
    pub fn size(&self) -> Size {
        Size { gravity: self.class.max(Class::Value), steps: self.steps, ulp_bits: self.ulp.to_bits() }
    }

    #[inline(always)]
    pub fn severity(&self) -> Severity {
        Severity { fails: self.fails(), size: self.size() }
    }
}

/// One differing input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mismatch {
    pub input: u64,
    pub operands: OperandBits,
    pub got: u64,
    pub want: u64,
    pub verdict: Verdict,
    /// Whether the result depends on where the input was placed.
    pub uneven: bool,
    /// The placement that gave `got`, or what a scenario was checking.
    pub detail: String,
}

impl Mismatch {
    /// Ties go to the lowest input.
    pub(crate) fn rank(&self) -> impl Ord + use<> {
        (self.verdict.severity(), Reverse(self.input))
    }
}

/// What the `detail` column calls a lane of a packed subject.
pub fn lane_name(lane: usize) -> String {
    format!("lane {lane}")
}

/// The `detail` of a result that is wrong in this placement and in no other.
pub fn only_in(placement: &str) -> String {
    format!("{placement} only")
}
