//! What CUB should decide and compute, worked out without it.

use bytemuck::{Pod, Zeroable};

/// The most shared memory that a kernel can declare.
const SHARED_LIMIT: usize = 49_152;
/// Slices are discarded by whole cache lines.
pub const LINE: usize = 128;
const DEFAULT_THREADS: usize = 256;
const FALLBACK_THREADS: usize = 64;

/// Its `Debug` form is the name of its agent in `kernels/vsmem/agents.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Algorithm {
    Copy,
    Sort,
}

/// A policy, and where its storage is. It mirrors `Decision` in `kernels/vsmem/agents.cuh`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Decision {
    /// 1 for the fallback policy, 0 for the default one.
    pub fallback: u32,
    pub threads: u32,
    /// The items of one block.
    pub tile: u32,
    pub storage_bytes: u32,
    /// The shared memory of one block: 0 if it has a slice.
    pub shared_bytes: u32,
    /// The global memory of one block: 0 if its storage fits in shared memory.
    pub slice_bytes: u32,
}

impl Decision {
    /// What to call each of [`Decision::values`].
    pub const FIELDS: [&str; 6] = [
        "use of the fallback policy",
        "threads per block",
        "items per tile",
        "bytes of storage",
        "bytes of shared memory",
        "bytes of virtual shared memory per block",
    ];

    pub fn values(self) -> [u64; 6] {
        bytemuck::cast::<Self, [u32; 6]>(self).map(u64::from)
    }

    pub fn is_virtual(self) -> bool {
        self.slice_bytes > 0
    }

    pub fn blocks(self, count: usize) -> usize {
        count.div_ceil(self.tile as usize)
    }

    /// The temporary storage to ask for: the slices, in whole 256 bytes, and room to align them to 256.
    pub fn temporary_bytes(self, count: usize) -> usize {
        (self.blocks(count) * self.slice_bytes as usize).next_multiple_of(256) + 255
    }
}

impl Algorithm {
    pub const ALL: [Self; 2] = [Self::Copy, Self::Sort];

    pub fn decide(self, size: usize) -> Decision {
        let items = (68 / size).clamp(1, 17);
        let fits = |threads| self.storage_bytes(threads, items, size) <= SHARED_LIMIT;
        let fallback = !fits(DEFAULT_THREADS) && fits(FALLBACK_THREADS);
        let threads = if fallback { FALLBACK_THREADS } else { DEFAULT_THREADS };
        let storage = self.storage_bytes(threads, items, size);
        let (shared, slice) = if fits(threads) { (storage, 0) } else { (0, storage.next_multiple_of(LINE)) };
        Decision {
            fallback: fallback.into(),
            threads: threads as u32,
            tile: (threads * items) as u32,
            storage_bytes: storage as u32,
            shared_bytes: shared as u32,
            slice_bytes: slice as u32,
        }
    }

    fn storage_bytes(self, threads: usize, items: usize, size: usize) -> usize {
        let tile = threads * items;
        match self {
            Self::Copy => {
                // One spare item in 32 keeps a stride of 8 or 16 items from meeting in one bank.
                let padding = if items > 4 && items.is_power_of_two() { tile / 32 } else { 0 };
                let transpose = ((tile + padding) * size).next_multiple_of(16);
                // The store also holds a count, which alignment widens to 16 bytes.
                2 * transpose + 16
            }
            // A merge reads one item ahead.
            Self::Sort => (tile + 1) * size,
        }
    }

    /// The right output for `input`, which is items of `size` bytes.
    pub fn output(self, size: usize, input: &[u8]) -> Vec<u8> {
        if self == Self::Copy {
            return input.to_vec();
        }
        let mut items: Vec<&[u8]> = input.chunks(size).collect();
        items.chunks_mut(self.decide(size).tile as usize).for_each(|tile| tile.sort_by_key(|item| item[0]));
        items.concat()
    }
}
