//! Content hashes, for telling code and plans apart.

use std::path::Path;

use rayon::prelude::*;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::{Error, Result};

/// 128 bits, in hex, of a sequence of byte strings.
pub fn of<B: AsRef<[u8]>>(parts: impl IntoIterator<Item = B>) -> String {
    let mut hasher = Xxh3::new();
    for part in parts {
        hasher.update(&xxh3_128(part.as_ref()).to_le_bytes());
    }
    format!("{:032x}", hasher.digest128())
}

/// The hash of bytes that may run to gigabytes.
pub fn of_bulk(bytes: &[u8]) -> String {
    of(bytes.par_chunks(1 << 22).map(|chunk| xxh3_128(chunk).to_le_bytes()).collect::<Vec<_>>())
}

pub fn of_file(path: &Path) -> Result<String> {
    Ok(of([std::fs::read(path).map_err(|cause| Error::bad_file(path, cause))?]))
}

/// The hash of this program, which is the code of everything that is built into it.
pub fn of_program() -> Result<String> {
    static HASH: std::sync::OnceLock<Result<String>> = std::sync::OnceLock::new();
    HASH.get_or_init(|| of_file(Path::new("/proc/self/exe"))).clone()
}

/// A bijection that spreads every bit (the finaliser of SplitMix64). Digests in stored reports depend on it.
#[inline(always)]
pub fn mix(mut x: u64) -> u64 {
    x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}
