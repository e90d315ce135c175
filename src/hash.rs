//! Content hashes, for telling code and plans apart.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use rayon::prelude::*;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::{Error, Result};

/// The size in bytes of the largest dependency that is read whole. Of a larger one, only the two ends are read.
pub const MOST_READ_WHOLE: u64 = 32 << 20;
/// How much of each end of a large dependency is read.
const END_BYTES: u64 = 1 << 20;
/// A file is read in pieces of this size, which stay in the cache. New memory for all of it would cost more than the hash.
const PIECE_BYTES: usize = 1 << 16;
/// [`of_bulk`] hashes chunks of this size in parallel. Stored hashes depend on it.
const BULK_CHUNK_BYTES: usize = 1 << 22;

/// The 128-bit hash, in hex, of a sequence of byte strings. Each part is hashed alone first, so moving bytes from one
/// part to the next changes the result.
pub fn of<B: AsRef<[u8]>>(parts: impl IntoIterator<Item = B>) -> String {
    of_hashes(parts.into_iter().map(|part| xxh3_128(part.as_ref())))
}

fn of_hashes(parts: impl IntoIterator<Item = u128>) -> String {
    let mut hasher = Xxh3::new();
    for part in parts {
        hasher.update(&part.to_le_bytes());
    }
    format!("{:032x}", hasher.digest128())
}

/// The hash of bytes that may run to gigabytes.
pub fn of_bulk(bytes: &[u8]) -> String {
    let chunk_hashes: Vec<_> = bytes.par_chunks(BULK_CHUNK_BYTES).map(|chunk| xxh3_128(chunk).to_le_bytes()).collect();
    of(chunk_hashes)
}

/// The hash of all of a file's contents.
pub fn of_file(path: &Path) -> Result<String> {
    let contents = File::open(path).and_then(hash_to_end).map_err(|cause| Error::bad_file(path, cause))?;
    Ok(of_hashes([contents]))
}

fn hash_to_end(file: File) -> io::Result<u128> {
    let mut reader = BufReader::with_capacity(PIECE_BYTES, file);
    let mut hasher = Xxh3::new();
    loop {
        let piece = match reader.fill_buf() {
            Ok([]) => return Ok(hasher.digest128()),
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
            piece => piece?,
        };
        hasher.update(piece);
        let length = piece.len();
        reader.consume(length);
    }
}

/// The hash of a file that a subject loads. A framework's libraries run to gigabytes, so a large file is known by
/// its size and its ends. A library's start holds its build id, which the linker derives from all of its contents.
pub fn of_dependency(path: &Path) -> Result<String> {
    let unreadable = |cause| Error::bad_file(path, cause);
    let stat = std::fs::metadata(path).map_err(unreadable)?;
    if !stat.is_file() {
        return Err(Error::bad_file(path, "not a regular file"));
    }
    if stat.len() <= MOST_READ_WHOLE {
        return of_file(path);
    }
    let mut file = File::open(path).map_err(unreadable)?;
    let mut end_at = |offset| {
        let mut bytes = vec![0; END_BYTES as usize];
        file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut bytes)).map(|()| bytes).map_err(unreadable)
    };
    let size = stat.len().to_le_bytes().to_vec();
    let head = end_at(0)?;
    let tail = end_at(stat.len() - END_BYTES)?;
    Ok(of([size, head, tail]))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_has_the_hash_of_its_bytes_however_many_pieces_it_has() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for length in [0, 1, 240, 241, 1024, PIECE_BYTES - 1, PIECE_BYTES, PIECE_BYTES + 1, 3 * PIECE_BYTES + 77] {
            let bytes: Vec<u8> = (0..length as u64).map(|place| mix(place) as u8).collect();
            std::fs::write(&file, &bytes).unwrap();
            assert_eq!(of_file(file.path()).unwrap(), of([&bytes]), "{length} bytes");
        }
    }
}
