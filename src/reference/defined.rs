//! Ops that the user defines by a formula.

use std::sync::OnceLock;

use super::{Op, Reference};
use crate::Result;
use crate::float::{FORMATS, Format};
use crate::reference::Truth;
use crate::reference::formula::Formula;

/// A formula's value at each bit pattern of one format, worked out when it is first asked for.
type Values = OnceLock<Vec<OnceLock<Option<f64>>>>;

pub struct Definition {
    text: String,
    formula: Formula,
    values: [Values; FORMATS.len()],
}

impl Op {
    /// It lives as long as the process, like the catalogue's ops.
    pub fn defined(name: &str, formula: &str) -> Result<&'static Self> {
        let definition =
            Definition { text: formula.into(), formula: Formula::parse(formula)?, values: Default::default() };
        Ok(Box::leak(Box::new(Self::new(name.to_owned().leak(), Reference::Defined(Box::leak(Box::new(definition)))))))
    }
}

impl Definition {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn truth(&self, format: Format, bits: u64) -> Truth {
        let values = &self.values[FORMATS.iter().take_while(|&&other| other != format).count()];
        let value = &values.get_or_init(|| (0..format.patterns()).map(|_| OnceLock::new()).collect())[bits as usize];
        // Where the formula can be rounded plainly, it can be rounded with saturation too. In e4m3 both overflows
        // give one NaN, so the sign is kept: an interval that reaches from one to the other decides nothing.
        let round = |value: f64| format.round(value) | if value < 0.0 { format.sign_bit() } else { 0 };
        let value = value.get_or_init(|| self.formula.evaluate(format.decode(bits), round));
        // The greater of -0 and 0 may be either, and a formula cannot say so.
        value.map_or(Truth::UNKNOWN, |value| Truth {
            either_zero: value == 0.0 && bits == format.sign_bit(),
            ..Truth::exact(value)
        })
    }
}
