//! How the inputs of a sweep are cut into arrays. Kernels take other paths in a vector's tail and at odd addresses.

use serde::Serialize;

use crate::{Error, Result};

pub const MOST: usize = 8;
const MAX_LENGTH: u32 = 1 << 20;
const MAX_OFFSET: u32 = 127;

/// Reversing puts each input in the other lane of a pair. Arrays of 1021 have a body and a tail at every vector
/// width, and those of 15 are all tail from a width of 16. A kernel that works on pairs has one tail element a call,
/// so only arrays of 1 put every input there.
const DEFAULT: &str = "reversed,whole+1,1021+3,15,1";
/// A JAX array has no offset, and a call costs ten times as much.
const JAX_DEFAULT: &str = "reversed,1021,31";

#[derive(Clone, PartialEq, Serialize)]
pub struct Layout {
    /// As `--layouts` spells it.
    name: String,
    /// Of each array; by default, one array holds every input.
    length: Option<u32>,
    /// Elements from an aligned address to each array.
    offset: u32,
    reversed: bool,
}

impl Layout {
    fn parse(name: &str) -> Option<Self> {
        let (size, offset) = name.split_once('+').unwrap_or((name, "0"));
        let length = match size {
            "whole" | "reversed" => None,
            _ => Some(size.parse().ok().filter(|length| (1..=MAX_LENGTH).contains(length))?),
        };
        let offset = offset.parse().ok().filter(|&offset| offset <= MAX_OFFSET)?;
        Some(Self { name: name.into(), length, offset, reversed: size == "reversed" })
    }

    /// The whole array, and then the others that `text` lists.
    pub fn list(text: &str) -> Result<Vec<Self>> {
        let parse = |name: &str| {
            Self::parse(name).ok_or_else(|| {
                Error::Usage(format!(
                    "`{name}` is not a layout; write whole, reversed or a length up to {MAX_LENGTH}, \
                     with an offset up to {MAX_OFFSET} if need be, as in 15+1"
                ))
            })
        };
        let names: Vec<&str> =
            ["whole"].into_iter().chain(text.split(',').map(str::trim).filter(|&name| name != "whole")).collect();
        if names.len() > MOST {
            return Err(Error::Usage(format!("--layouts takes at most {MOST} layouts, with whole")));
        }
        names.into_iter().map(parse).collect()
    }

    pub fn for_framework(chosen: Option<Vec<Self>>, framework: &str) -> Result<Vec<Self>> {
        match (chosen, framework) {
            (Some(layouts), "jax") if layouts.iter().any(|layout| layout.offset > 0) => {
                Err(Error::Usage("a JAX array cannot start at an offset; leave the offsets out of --layouts".into()))
            }
            (Some(layouts), _) => Ok(layouts),
            (None, "jax") => Self::list(JAX_DEFAULT),
            (None, _) => Self::list(DEFAULT),
        }
    }

    /// For a mismatch's `detail`.
    pub fn describe(&self) -> String {
        let arrays = match self.length {
            Some(length) => format!("arrays of {length}"),
            None if self.reversed => "the reversed array".into(),
            None => "the whole array".into(),
        };
        if self.offset == 0 { arrays } else { format!("{arrays} at offset {}", self.offset) }
    }
}
