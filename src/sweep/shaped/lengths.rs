//! The lengths that a sweep tries. They are those of rows, the inner dimension of a product, or the number of keys.

use std::fmt;

use super::arrays::MOST_CALL_BYTES;
use crate::{Error, Result};

/// The vocabulary of the largest models fits in a row of this length.
pub const LONGEST: usize = 1 << 18;
const MOST_LENGTHS: usize = 8192;
/// By default every length up to this is tried, and one value visits each column of such a row.
pub const SHORT: usize = 512;
/// Beyond those, these powers of two are tried, each with its two neighbours.
const EXPONENTS: std::ops::RangeInclusive<u32> = 9..=17;
/// The widths, and the sizes of the vocabularies, of common models.
const MODEL_SIZES: [usize; 21] = [
    576, 640, 768, 896, 1000, 1152, 1280, 1536, 2304, 2560, 3072, 3584, 5120, 6144, 7168, 11008, 12288, 14336, 32000,
    50257, 128_256,
];

/// Every value is tried at about these lengths: less than a vector, a warp and a tail, and whole vectors.
const WHOLE_LENGTHS: [usize; 3] = [5, 33, 128];
/// Beyond this length, every value would take minutes.
const LONGEST_WHOLE: usize = 1024;

/// What `--lengths` and `--multiple-of` ask for.
#[derive(Clone, Debug, PartialEq)]
pub struct Lengths {
    /// They are in rising order. It is empty for the default ones.
    listed: Vec<usize>,
    /// Every length, and every number of rows, columns or queries, is a multiple of this.
    pub multiple_of: usize,
}

impl Lengths {
    /// `list` is as in `1..512,4096`, where a range has both of its ends.
    pub fn new(list: Option<&str>, multiple_of: Option<u32>) -> Result<Self> {
        let multiple_of = multiple_of.unwrap_or(1) as usize;
        if !(1..=SHORT).contains(&multiple_of) {
            return Err(Error::Usage(format!("--multiple-of is from 1 to {SHORT}")));
        }
        let Some(list) = list else { return Ok(Self { listed: Vec::new(), multiple_of }) };
        let refuse = |cause: String| Error::Usage(format!("--lengths {list}: {cause}"));
        let mut listed = std::collections::BTreeSet::new();
        for part in list.split(',') {
            let (first, last) = part.split_once("..=").or_else(|| part.split_once("..")).unwrap_or((part, part));
            let length = |text: &str| text.trim().parse().ok().filter(|length| (1..=LONGEST).contains(length));
            let ends = length(first).zip(length(last)).filter(|(first, last)| first <= last);
            let forms =
                || refuse(format!("each is a length from 1 to {LONGEST}, or a range of those, as in 1..512,4096"));
            let (first, last) = ends.ok_or_else(forms)?;
            listed.extend((first.next_multiple_of(multiple_of)..=last).step_by(multiple_of));
            if listed.len() > MOST_LENGTHS {
                return Err(refuse(format!("there may be at most {MOST_LENGTHS} lengths")));
            }
        }
        if listed.is_empty() {
            return Err(refuse(format!("none is a multiple of {multiple_of}")));
        }
        Ok(Self { listed: listed.into_iter().collect(), multiple_of })
    }

    pub fn are_default(&self) -> bool {
        self.listed.is_empty()
    }

    /// Those at which the least call `fits`. A default length that does not is left out, and any other is refused.
    pub fn fitting(&self, fits: impl Fn(usize) -> bool) -> Result<Vec<usize>> {
        let (lengths, others): (Vec<usize>, Vec<usize>) = self.all().into_iter().partition(|&length| fits(length));
        match others.first().filter(|_| !self.are_default() || lengths.is_empty()) {
            Some(length) => Err(Error::Usage(format!(
                "at the length {length}, the least arrays take over the {} MiB that a call may have",
                MOST_CALL_BYTES >> 20
            ))),
            None => Ok(lengths),
        }
    }

    /// They are in rising order.
    pub fn all(&self) -> Vec<usize> {
        if !self.are_default() {
            return self.listed.clone();
        }
        let step = self.multiple_of;
        let around = |power: usize| [power - step, power, power + step];
        let long = EXPONENTS.flat_map(|exponent| around(1 << exponent)).chain(MODEL_SIZES);
        let mut all: Vec<usize> = (1..=SHORT).chain(long).map(|own| own.max(1).next_multiple_of(step)).collect();
        all.sort_unstable();
        all.dedup();
        all
    }
}

/// The first that reaches each of [`WHOLE_LENGTHS`], or else the last. Only the shortest may be far longer than those.
pub fn whole_lengths(lengths: &[usize]) -> Vec<usize> {
    let nearest = |wanted: usize| lengths.iter().find(|&&own| own >= wanted).or(lengths.last()).copied();
    let mut whole: Vec<usize> = WHOLE_LENGTHS.into_iter().flat_map(nearest).collect();
    whole.dedup();
    whole.retain(|&length| length < 3 * WHOLE_LENGTHS[2] / 2);
    whole.extend(lengths.first().filter(|&&shortest| whole.is_empty() && shortest <= LONGEST_WHOLE));
    whole
}

/// Says what was tried at the `whole` lengths, and that the others of `all` got a sample.
pub fn describe_coverage(what: &str, whole: &[usize], all: &[usize]) -> String {
    let lengths = |count: usize| if count == 1 { "length" } else { "lengths" };
    let listed: Vec<String> = whole.iter().map(usize::to_string).collect();
    let of_whole = (!whole.is_empty()).then(|| format!("{what} at the {} {}", lengths(whole.len()), listed.join(", ")));
    let others: Vec<usize> = all.iter().copied().filter(|own| !whole.contains(own)).collect();
    let sampled = others
        .last()
        .map(|longest| format!("a sample at {} {} of up to {longest}", others.len(), lengths(others.len())));
    let parts: Vec<String> = of_whole.into_iter().chain(sampled).collect();
    format!("tried {}", parts.join(", and "))
}

impl fmt::Display for Lengths {
    /// Writes the list as [`Lengths::new`] reads it. This is part of a sweep's name, so it may never change.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let part = |run: &[usize]| match *run {
            [first, .., last] => format!("{first}..{last}"),
            _ => run[0].to_string(),
        };
        let parts: Vec<String> = self.listed.chunk_by(|&own, &next| own + self.multiple_of == next).map(part).collect();
        f.write_str(&parts.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_has_one_spelling_which_gives_it_back() {
        let lengths = Lengths::new(Some("4096, 1..=40,48,100"), Some(16)).unwrap();
        assert_eq!((lengths.all(), lengths.to_string()), (vec![16, 32, 48, 4096], "16..48,4096".into()));
        assert_eq!(Lengths::new(Some(&lengths.to_string()), Some(16)).unwrap(), lengths);
    }

    #[test]
    fn a_mistake_is_named() {
        for (list, cause) in
            [("0", "from 1 to"), ("9..3", "a range"), ("", "a length"), ("1..262144", "at most"), ("3", "multiple")]
        {
            let message = Lengths::new(Some(list), Some(2)).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
