//! The argument of `--sizes`.

use std::collections::BTreeSet;

use crate::{Error, Result};

pub const LARGEST: usize = 1024;

/// Reads a list such as `1,8,380..390`, whose ranges hold both their ends.
pub fn parse(text: &str) -> Result<BTreeSet<usize>> {
    let mut sizes = BTreeSet::new();
    for part in text.split(',') {
        let size = |word: &str| word.trim().parse().ok().filter(|size| (1..=LARGEST).contains(size));
        let (low, high) = part.split_once("..=").or_else(|| part.split_once("..")).unwrap_or((part, part));
        match (size(low), size(high)) {
            (Some(low), Some(high)) if low <= high => sizes.extend(low..=high),
            _ => {
                return Err(Error::Usage(format!(
                    "--sizes: `{part}` is neither a size from 1 to {LARGEST} nor a rising range such as 380..390"
                )));
            }
        }
    }
    Ok(sizes)
}
