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

/// What a file says about its own bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Checksum {
    Right,
    Wrong,
    /// Files of schema version 1 have none.
    Absent,
}

/// The entry to write a file with. [`fill_in`] then replaces its zeros.
pub fn blank_entry() -> KeyValue {
    KeyValue::new(KEY.into(), format!("{PREFIX}{}", "0".repeat(DIGITS)))
}

pub fn fill_in(file: &mut [u8]) {
    let digits = find_digits(file).expect("the file was written with a blank entry");
    let checksum = of_all_but(file, &digits);
    file[digits].copy_from_slice(checksum.as_bytes());
}

pub fn check(file: &[u8]) -> Checksum {
    match find_digits(file) {
        None => Checksum::Absent,
        Some(digits) if of_all_but(file, &digits).as_bytes() == &file[digits.clone()] => Checksum::Right,
        Some(_) => Checksum::Wrong,
    }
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
