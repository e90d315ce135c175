//! Reads the operands of one input from a line of text, and refuses what could be read in two ways.

use super::negatives::MINUS;
use crate::float::Format;
use crate::reference::MOST_OPERANDS;
use crate::sweep::shaped::RowInput;
use crate::{Error, Result};

/// What is known of the operands that have no `0x`.
#[derive(Clone, Copy, PartialEq)]
pub enum Notation {
    /// They are bit patterns, as `--bits` says.
    Bits,
    /// They are values, so `4000` is four thousand.
    Values,
    /// They may come from a dump of bit patterns, so `4000` is ambiguous.
    Unknown,
}

pub struct OperandReader {
    /// The format of the operand in each place. Any further word is read in the last of them.
    pub formats: [Format; MOST_OPERANDS],
    pub notation: Notation,
}

impl OperandReader {
    /// The bits of each operand on the line, or `None` if the line is blank.
    pub fn read(&mut self, line: &str) -> Result<Option<Vec<u64>>> {
        let line = line.replace(MINUS, "-").replace('\u{feff}', " ");
        let words = split(&line)?;
        if words.is_empty() {
            return Ok(None);
        }
        let formats = self.formats;
        let typed = words.iter().zip(0..).map(|(word, place)| (formats[usize::min(place, MOST_OPERANDS - 1)], word));
        if self.notation == Notation::Unknown && typed.clone().any(|(format, word)| is_plainly_decimal(format, word)) {
            self.notation = Notation::Values;
        }
        typed.map(|(format, word)| self.operand(format, word)).collect::<Result<_>>().map(Some)
    }

    /// The elements of each row on the line, or `None` if the line is blank. Commas separate the elements of a row, and
    /// `v*n` is `n` copies of `v`.
    pub fn read_rows(&self, line: &str) -> Result<Option<Vec<Vec<u64>>>> {
        let line = line.replace(MINUS, "-").replace('\u{feff}', " ").replace(", ", ",");
        let words = line.split(|c: char| c.is_whitespace() || c == ';').filter(|word| !word.is_empty());
        let row = |(place, word): (usize, &str)| {
            let mut elements = Vec::new();
            for run in unquoted(word).trim_matches(['[', ']']).split(',') {
                let (value, copies) = run.split_once('*').unwrap_or((run, "1"));
                let fits = |copies: &usize| (1..=RowInput::LONGEST - elements.len()).contains(copies);
                let most = RowInput::LONGEST;
                let refusal = || Error::Usage(format!("`{run}` is not VALUE*COPIES, in a row of 1 to {most} elements"));
                let copies = copies.parse().ok().filter(fits).ok_or_else(refusal)?;
                elements.extend(std::iter::repeat_n(
                    self.operand(self.formats[place.min(MOST_OPERANDS - 1)], value)?,
                    copies,
                ));
            }
            Ok(elements)
        };
        Ok(Some(words.enumerate().map(row).collect::<Result<Vec<_>>>()?).filter(|rows| !rows.is_empty()))
    }

    fn operand(&self, format: Format, word: &str) -> Result<u64> {
        if self.notation == Notation::Bits {
            return format.parse_bits(word);
        }
        if format.parse_bits(word).is_err() || !is_bare_hex(word) {
            return format.parse(word);
        }
        let as_bits = format!("for bits, write 0x{word} or add --bits");
        let Ok(value) = word.parse::<f64>() else {
            return Err(Error::Usage(format!("`{word}` is not a decimal value; {as_bits}")));
        };
        // People write 4000 for a value far more often than 0400 or 3e00.
        let is_plain_integer = !word.starts_with('0') && !word.contains(['e', 'E']);
        if looks_like_bits(format, word) && !(is_plain_integer && self.notation == Notation::Values) {
            let as_value = format!("for the value, write it with a point, as in {}", with_point(value));
            return Err(Error::Usage(format!("`{word}` could be hex bits or a decimal value; {as_bits}; {as_value}")));
        }
        format.parse(word)
    }
}

/// Whether a dump of bit patterns could hold this word: it has their width, or is padded with zeros.
fn looks_like_bits(format: Format, word: &str) -> bool {
    let is_padded = word.len() > 1 && word.starts_with('0');
    is_bare_hex(word) && (is_padded || word.len() == format.hex_digits())
}

fn is_plainly_decimal(format: Format, word: &str) -> bool {
    word.parse::<f64>().is_ok() && !looks_like_bits(format, word)
}

fn is_bare_hex(word: &str) -> bool {
    word.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// A spelling of `value` that cannot be taken for hex.
fn with_point(value: f64) -> String {
    let text = format!("{value:?}");
    if text.contains('.') { text } else { text.replace('e', ".0e") }
}

/// Cuts a line at spaces, semicolons and commas.
fn split(line: &str) -> Result<Vec<&str>> {
    let groups = line.split(|c: char| c.is_whitespace() || c == ';').filter(|group| !group.is_empty());
    let groups: Vec<&str> = groups.collect();
    // In `1,5 2`, something else separates the operands, so the comma may be part of a number.
    let with_comma = groups.iter().find(|group| group.trim_matches(',').contains(','));
    if let Some(group) = with_comma.filter(|_| groups.len() > 1) {
        return Err(Error::Usage(format!(
            "`{group}` could be one number or several; write decimals with a point, and separate all operands alike"
        )));
    }
    let words = groups.into_iter().flat_map(|group| group.split(',')).map(unquoted);
    Ok(words.filter(|word| !word.is_empty()).collect())
}

/// A CSV writer may put each field in quotes.
fn unquoted(word: &str) -> &str {
    word.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(word)
}
