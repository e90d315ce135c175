//! Tests the usual explanations against what a sweep found. No explanation is better than a wrong one.
//!
//! It reads only the label and the tally, so a merged or resumed run gets the same answer as an unbroken one.
//!
//! `models` lists the usual faults, `fit` decides whether one of them is the subject's, and `place` says where the
//! differences lie when no model says why.

mod fit;
mod models;
mod place;

use indicatif::HumanCount;

use super::exhaustive;
use super::label::input_set;
use crate::hash::mix;
use crate::reference::Function;
use crate::report::{Label, Numeric, Reference};
use crate::sweep::{Domain, Tally};

/// Fewer rows than this can agree, or stray, by chance.
const MANY: usize = 16;
/// A larger sweep is judged by a sample of about this many inputs.
const SAMPLE_SIZE: u64 = 1 << 16;

/// The explanation that fits, or an empty string.
pub fn diagnose(label: &Label, tally: &Tally) -> String {
    if tally.rows.is_empty() {
        return String::new();
    }
    if place::depends_on_neighbours(tally) {
        let fix = "A kernel that acts along a row needs a row op, such as --op softmax, or a formula that has one";
        return format!("most results depend on the rest of their array. {fix}");
    }
    let Some(function) = label.function() else { return String::new() };
    let Some(domain) = domain_of(label, function) else { return String::new() };
    let case = Case { function: function.numbered(domain.numbering()), domain, tally };
    let found = place::one_lane(&case).or_else(|| fit::best_model(&case)).or_else(|| place::large_operand(&case));
    let Some(Explanation { fault, rows_explained }) = found else { return String::new() };
    let explained = HumanCount(rows_explained as u64);
    let tested = HumanCount(tally.rows.len() as u64);
    format!("{fault} (explains {explained} of the {tested} differing inputs tested)")
}

/// The inputs of a sweep, if it is a numeric one.
fn domain_of(label: &Label, function: Function) -> Option<Domain> {
    let Numeric { range, .. } = label.numeric.as_ref()?;
    match label.reference {
        Reference::Filtered => exhaustive::domain(function, range.as_ref()).ok(),
        // The shards of an earlier release may have tried other inputs.
        _ => Domain::new(function, range.as_ref()).ok().filter(|domain| input_set(domain) == label.input_set),
    }
}

struct Explanation {
    fault: String,
    rows_explained: usize,
}

/// A finished sweep whose tally has at least one row.
struct Case<'a> {
    function: Function,
    domain: Domain,
    tally: &'a Tally,
}

impl Case<'_> {
    /// Every input of a small sweep. A large one is cut into equal strides, and one input is picked from each.
    fn sample(&self) -> Vec<u64> {
        let count = self.domain.count();
        let stride = (count / SAMPLE_SIZE).max(1);
        let positions = (0..count.div_ceil(stride)).map(|i| i * stride + mix(i) % stride);
        self.domain.inputs_at(positions.filter(|&position| position < count))
    }
}
