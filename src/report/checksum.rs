//! The checksum that each Parquet file carries of its own bytes.
//!
//! It is an entry of the footer's key-value metadata, which other readers ignore. It is found without decoding
//! anything, so a damaged file is refused before the decoder sees it.

use std::ops::Range;

use parquet::file::metadata::KeyValue;
use xxhash_rust::xxh3::Xxh3;

const KEY: &str = "ulpsweep.checksum";
/// The entry's value is this prefix, and then the digits.
const PREFIX: &str = "ulpsweep-xxh3-128:";
const DIGITS: usize = 32;

/// The entry to write a file with. [`fill_in`] then replaces its zeros.
pub fn blank_entry() -> KeyValue {
    KeyValue::new(KEY.into(), format!("{PREFIX}{}", "0".repeat(DIGITS)))
}

pub fn fill_in(file: &mut [u8]) {
    let digits = find_digits(file).expect("the file was written with a blank entry");
    let checksum = of_all_but(file, &digits);
    file[digits].copy_from_slice(checksum.as_bytes());
}

/// Whether a file's bytes match its checksum. It is `None` if there is none, as in schema version 1.
pub fn matches(file: &[u8]) -> Option<bool> {
    find_digits(file).map(|digits| of_all_but(file, &digits).as_bytes() == &file[digits])
}

/// The entry follows all data and statistics, so the last match is the entry even if a row holds the same text.
fn find_digits(file: &[u8]) -> Option<Range<usize>> {
    let entry = file.windows(PREFIX.len() + DIGITS).rposition(|window| window.starts_with(PREFIX.as_bytes()))?;
    let start = entry + PREFIX.len();
    Some(start..start + DIGITS)
}

fn of_all_but(file: &[u8], digits: &Range<usize>) -> String {
    let mut hasher = Xxh3::new();
    hasher.update(&file[..digits.start]);
    hasher.update(&file[digits.end..]);
    format!("{:032x}", hasher.digest128())
}
