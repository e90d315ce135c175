//! The names and the formats of a function's operands and results.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use crate::float::Format;
use crate::{Error, Result};

/// The most operands that a function may have, and the most results.
pub const MOST_OPERANDS: usize = 8;

/// The bits of each operand. Those that a function does not take are 0.
pub type OperandBits = [u64; MOST_OPERANDS];

/// What operands are called unless they are given names. A report's columns always have these.
pub const OPERAND_NAMES: [&str; MOST_OPERANDS] = ["a", "b", "c", "d", "e", "f", "g", "h"];
/// A launcher or a Python subject is given these names beside its operands and its parameters.
pub const RESERVED_NAMES: [&str; 4] = ["out", "n", "stream", "T"];

/// The [`OperandBits`] that begin with these.
#[inline(always)]
pub fn operand_bits(first: &[u64]) -> OperandBits {
    std::array::from_fn(|place| first.get(place).copied().unwrap_or(0))
}

/// What a function takes, and one thing that it gives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Signature {
    /// The format of the operands, unless `interface` lists them. Use [`Signature::format`] where it may.
    pub operand: Format,
    pub result: Format,
    pub arity: u32,
    pub interface: &'static Interface,
}

/// An operand or a result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Variable {
    pub name: &'static str,
    pub format: Format,
}

/// An operand or a result as an option lists it: `NAME` or `NAME:FORMAT`.
#[derive(Clone, Debug)]
pub struct Declared {
    pub name: String,
    pub format: Option<Format>,
}

/// What `--operands` and `--results` say of a function.
#[derive(Debug, PartialEq)]
pub struct Interface {
    /// It is empty if they are `a`, `b` and `c`, in one format.
    pub operands: &'static [Variable],
    /// All that one call of a subject gives. It is empty if that is one result, which has no name.
    pub results: &'static [Variable],
    /// The place in `results` of the one that this function is.
    pub result: usize,
    /// See [`Signature::is_mixed`].
    is_mixed: bool,
}

impl Declared {
    /// Reads the list that `option` gives.
    pub fn list(option: &str, text: &str) -> Result<Vec<Self>> {
        let refuse = |cause: &str| Error::Usage(format!("{option} {text}: {cause}"));
        if text.split(',').count() > MOST_OPERANDS {
            return Err(refuse(&format!("there may be at most {MOST_OPERANDS}")));
        }
        let mut all: Vec<Self> = Vec::new();
        for part in text.split(',') {
            let (name, format) = part.split_once(':').map_or((part, None), |(name, format)| (name, Some(format)));
            let name = name.trim();
            if !is_identifier(name) || RESERVED_NAMES.contains(&name) {
                let names = RESERVED_NAMES.join(", ");
                return Err(refuse(&format!("each is NAME or NAME:FORMAT, with an identifier other than {names}")));
            }
            if all.iter().any(|earlier| earlier.name == name) {
                return Err(refuse(&format!("`{name}` is given twice")));
            }
            let format = format.map(|typed| Format::named(&Format::canonical_name(typed))).transpose()?;
            all.push(Self { name: name.into(), format });
        }
        Ok(all)
    }

    /// A list as [`Declared::list`] reads it.
    pub fn text(all: &[Self]) -> String {
        let one = |Self { name, format }: &Self| format.map_or(name.clone(), |own| format!("{name}:{}", own.name));
        all.iter().map(one).collect::<Vec<_>>().join(",")
    }

    /// The first of `a`, `b` and `c`.
    pub fn by_default(count: usize) -> Vec<Self> {
        OPERAND_NAMES.iter().take(count).map(|&name| Self { name: name.into(), format: None }).collect()
    }

    /// It as a result, with its format filled in. One that is written over an operand must have that operand's format.
    pub fn as_result(&self, operands: &[Self], usual: Format) -> Result<Self> {
        let overwritten = operands.iter().find(|own| own.name == self.name).and_then(|own| own.format);
        let result = self.or_format(overwritten.unwrap_or(usual));
        match overwritten.is_some_and(|own| Some(own) != result.format) {
            true => Err(Error::Usage(format!(
                "the result `{}` is written over its operand, so it must have that format",
                self.name
            ))),
            false => Ok(result),
        }
    }

    /// It, with this format unless it has its own.
    pub fn or_format(&self, format: Format) -> Self {
        Self { format: self.format.or(Some(format)), ..self.clone() }
    }
}

/// The format that a function of these operands is listed under, and that its results have by default. It is that of the
/// first float of 16 bits or more, or else of the first float, or else of the first operand.
pub fn usual_format(operands: &[Format]) -> Format {
    let floats = || operands.iter().filter(|format| format.is_float() && !format.is_scale());
    *floats().find(|format| format.bits >= 16).or(floats().next()).unwrap_or(&operands[0])
}

pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl Variable {
    /// A list as [`Declared::list`] reads it.
    pub fn text(all: &[Self]) -> String {
        all.iter().map(Self::to_string).collect::<Vec<_>>().join(",")
    }

    /// The size of an element of its array.
    pub fn bytes(self) -> usize {
        self.format.storage_bits() as usize / 8
    }
}

impl From<Variable> for Declared {
    fn from(Variable { name, format }: Variable) -> Self {
        Self { name: name.into(), format: Some(format) }
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.name, self.format.name)
    }
}

impl Interface {
    /// That of a function for which neither option is given.
    pub const UNNAMED: &Self = &Self { operands: &[], results: &[], result: 0, is_mixed: false };

    /// Each operand and result must have its format. It lives as long as the process, as ops do.
    pub fn new(operands: &[Declared], results: &[Declared], result: usize) -> Result<&'static Self> {
        static ALL: Mutex<BTreeMap<String, &Interface>> = Mutex::new(BTreeMap::new());

        let key = format!("{} {} {result}", Declared::text(operands), Declared::text(results));
        let mut all = ALL.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = all.get(&key) {
            return Ok(known);
        }
        let variables = |list: &[Declared]| -> Result<&'static [Variable]> {
            let variable = |Declared { name, format }: &Declared| {
                let format = format.ok_or_else(|| Error::Usage(format!("`{name}` has no format")))?;
                Ok(Variable { name: name.clone().leak(), format })
            };
            Ok(list.iter().map(variable).collect::<Result<Vec<_>>>()?.leak())
        };
        let operands = variables(operands)?;
        let is_mixed = match operands {
            [] | [_] => false,
            [first, rest @ ..] => {
                operands.len() > 3 || !first.format.is_float() || rest.iter().any(|own| own.format != first.format)
            }
        };
        let new = Box::leak(Box::new(Self { operands, results: variables(results)?, result, is_mixed }));
        Ok(all.entry(key).or_insert(new))
    }

    pub fn operand_names(&self) -> Vec<&'static str> {
        self.operands.iter().map(|operand| operand.name).collect()
    }

    /// The name of the result that this function is, if it has one.
    pub fn result_name(&self) -> Option<&'static str> {
        Some(self.results.get(self.result)?.name)
    }
}

impl Signature {
    /// That of a function whose operands are `a`, `b` and `c`, in one format.
    pub fn new(operand: Format, result: Format, arity: u32) -> Self {
        Self { operand, result, arity, interface: Interface::UNNAMED }
    }

    /// The format of the operand in this place.
    #[inline(always)]
    pub fn format(self, place: usize) -> Format {
        self.interface.operands.get(place).map_or(self.operand, |operand| operand.format)
    }

    pub fn name(self, place: usize) -> &'static str {
        self.interface.operands.get(place).map_or(OPERAND_NAMES[place], |operand| operand.name)
    }

    /// The place of the operand that has this name.
    pub fn place_of(self, name: &str) -> Option<usize> {
        self.places().find(|&place| self.name(place) == name)
    }

    #[inline(always)]
    pub fn places(self) -> std::ops::Range<usize> {
        0..self.arity as usize
    }

    /// The place of the last operand, which is the only one that changes along a run of inputs.
    #[inline(always)]
    pub fn last(self) -> usize {
        self.arity as usize - 1
    }

    pub fn operands(self) -> impl Iterator<Item = Variable> + Clone {
        self.places().map(move |place| Variable { name: self.name(place), format: self.format(place) })
    }

    /// All that one call of a subject gives.
    pub fn results(self) -> Vec<Variable> {
        match self.interface.results {
            [] => vec![Variable { name: "out", format: self.result }],
            named => named.to_vec(),
        }
    }

    /// The arrays of one call: the operands, and then the results that do not take the place of one.
    pub fn arrays(self) -> Vec<Variable> {
        self.operands().chain(self.results().into_iter().filter(|own| self.place_of(own.name).is_none())).collect()
    }

    /// The place of each result in [`Signature::arrays`].
    pub fn result_arrays(self) -> Vec<usize> {
        let arrays = self.arrays();
        self.results().iter().flat_map(|result| arrays.iter().position(|own| own.name == result.name)).collect()
    }

    /// Whether this holds of any operand, given its format and its bits.
    #[inline(always)]
    pub fn any(self, operands: &OperandBits, test: impl Fn(Format, u64) -> bool) -> bool {
        self.places().any(|place| test(self.format(place), operands[place]))
    }

    /// The bits of all operands together.
    pub fn input_bits(self) -> u32 {
        self.operands().map(|operand| operand.format.bits).sum()
    }

    /// Whether it has several operands, which are not two or three floats of one format.
    #[inline(always)]
    pub fn is_mixed(self) -> bool {
        self.interface.is_mixed
    }

    /// Whether a subject can work its operands out from the numbers of inputs, and has one unnamed result. Any other
    /// subject is given arrays that the host has filled.
    pub fn is_simple(self) -> bool {
        !self.is_mixed() && self.interface.results.is_empty()
    }
}

impl fmt::Display for Signature {
    /// Writes it as `(x:bf16, scale:f32) -> out:bf16`.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let list = |all: &[Variable]| Variable::text(all).replace(',', ", ");
        write!(f, "({}) -> {}", list(&self.operands().collect::<Vec<_>>()), list(&self.results()))
    }
}
