//! A tally and its rows in words, which the closing table and the Rust API share.
//!
//! A scenario has no [`Signature`]: its inputs are checks, and its results are plain integers.

use crate::float::{F32, Format};
use crate::names::grouped;
use crate::reference::Signature;
use crate::sweep::{Class, Mismatch, Tally};

/// Errors from this many ULP on are written with an exponent.
const LARGE_ULP: f64 = 1e5;

impl Tally {
    /// How many inputs differ, in what ways, and by how much. `unit` is the word for its inputs.
    pub fn describe(&self, unit: &str) -> String {
        let counts = self.counts;
        let inputs = grouped(counts.compared());
        let unjudged = [("undecided", counts.undecided), ("unconstrained", counts.unconstrained)].into_iter();
        let unjudged: String = unjudged
            .filter(|&(_, count)| count > 0)
            .map(|(kind, count)| format!("; {} {kind}", grouped(count)))
            .collect();
        if counts.differing == 0 {
            return format!("{inputs} {unit}{unjudged}");
        }
        let classes = counts.classes().map(|(class, count)| (class.to_string(), count));
        let others = [("waived".to_owned(), counts.waived), ("depend on their place".to_owned(), counts.uneven)];
        let kinds = classes.into_iter().chain(others).filter(|&(_, count)| count > 0);
        let kinds: Vec<String> = kinds.map(|(kind, count)| format!("{} {kind}", grouped(count))).collect();
        let how_many = match counts.failing {
            0 => format!("{} of {inputs} {unit} differ", grouped(counts.differing)),
            failing => format!("{} of {inputs} {unit} fail", grouped(failing)),
        };
        let greatest = match self.max_ulp() {
            _ if counts.differing == counts.value => String::new(),
            0.0 => String::new(),
            ulp => format!(", max {}", describe_ulp(ulp)),
        };
        format!("{how_many} ({}){greatest}{unjudged}", kinds.join(", "))
    }

    /// The greatest error with its input, for an op in f32. There it is the usual measure of a function.
    pub fn describe_loosest(&self, signature: Option<Signature>) -> Option<String> {
        let is_in_f32 = signature.is_some_and(|own| own.operand == F32 && own.result == F32 && !own.is_mixed());
        let row = self.loosest().filter(|_| is_in_f32)?;
        Some(format!("greatest error: {} at {}", describe_ulp(row.verdict.ulp), row.describe(signature)))
    }
}

fn describe_ulp(ulp: f64) -> String {
    if ulp < LARGE_ULP { format!("{ulp:.3} ULP") } else { format!("{ulp:.2e} ULP") }
}

impl Mismatch {
    pub fn describe(&self, signature: Option<Signature>) -> String {
        format!(
            "{}: got {}, want {}",
            self.describe_place(signature),
            self.describe_got(signature),
            self.describe_want(signature)
        )
    }

    /// Its operands, and its placement or what it checked.
    pub fn describe_place(&self, signature: Option<Signature>) -> String {
        let parts = [describe_operands(signature, &self.operands), self.detail.clone()];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
    }

    pub fn describe_got(&self, signature: Option<Signature>) -> String {
        match self.verdict.class {
            Class::Unwritten => "nothing".into(),
            Class::Overrun => "a write outside the output".into(),
            _ => describe_value(signature.map(|own| own.result), self.got),
        }
    }

    pub fn describe_want(&self, signature: Option<Signature>) -> String {
        describe_value(signature.map(|own| own.result), self.want)
    }
}

pub fn describe_operands(signature: Option<Signature>, operands: &[u64]) -> String {
    let named = signature.into_iter().flat_map(Signature::operands).zip(operands);
    named.map(|(own, &bits)| format!("{} = {}", own.name, own.format.show(bits))).collect::<Vec<_>>().join(", ")
}

/// Bits in hex and in decimal.
pub fn describe_value(format: Option<Format>, bits: u64) -> String {
    match format {
        Some(format) => format.show(bits),
        None if bits < 10 => bits.to_string(),
        None => format!("{bits:#x} ({bits})"),
    }
}
