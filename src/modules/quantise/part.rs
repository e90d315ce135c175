//! The two things that are judged of a quantiser, each of which is a sweep.

use super::recipe::Scheme;
use crate::float::Format;
use crate::reference::{Numbering, Signature};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    /// An input is a block's greatest element.
    Scales,
    /// An input is a block's greatest element, and another of its elements.
    Codes,
}

impl Part {
    pub const BOTH: [Self; 2] = [Self::Scales, Self::Codes];

    /// The part that these operands are an input of.
    pub fn of(format: Format, operands: &[u64]) -> Result<Self> {
        match *operands {
            [_] => Ok(Self::Scales),
            [a, b] if format.magnitude(b) <= format.magnitude(a) => Ok(Self::Codes),
            [_, _] => {
                Err(Error::Usage("a block's greatest element comes first, so b may not exceed a in magnitude".into()))
            }
            _ => Err(Error::Usage(
                "a quantiser takes a block's greatest element for its scale, or that and another element for a code"
                    .into(),
            )),
        }
    }

    /// What one of its results is called.
    pub fn result_name(self) -> &'static str {
        if self == Self::Scales { "scale" } else { "code" }
    }

    /// The formats and the numbering of its inputs and results.
    pub fn numbering(self, scheme: Scheme, format: Format) -> Numbering {
        Numbering::in_order(match self {
            Self::Scales => Signature::new(format, scheme.recipe.scale_format(), 1),
            Self::Codes => Signature::new(format, scheme.element, 2),
        })
    }

    /// The right result for one input. A code that may be anything is given as 0.
    pub fn exact(self, scheme: Scheme, format: Format, operands: &[u64]) -> u64 {
        let scale = scheme.scale(format.decode(operands[0]));
        match self {
            Self::Scales => scale,
            Self::Codes => scheme.divisor(scale).map_or(0, |divisor| scheme.code(format.decode(operands[1]), divisor)),
        }
    }
}
