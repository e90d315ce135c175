//! The two things that are judged of a quantiser, each of which is a sweep.

use std::sync::LazyLock;

use crate::float::Format;
use crate::reference::quantise::{SATURATING, Scheme};
use crate::reference::{Function, Op};
use crate::{Error, Result};

/// These two give a sweep's inputs their names and numbers. They borrow the rest from ops that have as many operands, and
/// are never evaluated: a [`Scheme`] gives the right results.
static SCALE: LazyLock<Op> = LazyLock::new(|| renamed("abs", "scale"));
static CODE: LazyLock<Op> = LazyLock::new(|| renamed("div", "code"));

fn renamed(op: &str, name: &'static str) -> Op {
    Op::named(op).expect("the catalogue has it").renamed(name)
}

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

    /// The formats and the numbering of its inputs and results.
    pub fn function(self, scheme: Scheme, format: Format) -> Function {
        let (op, to) = match self {
            Self::Scales => (&*SCALE, scheme.recipe.scale_format()),
            Self::Codes => (&*CODE, scheme.element),
        };
        Function { to, rounding: SATURATING, ..Function::new(op, format) }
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
