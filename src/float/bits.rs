//! The unsigned types that hold bit patterns.

use std::ops::{BitAnd, Not};

use bytemuck::Pod;

/// An unsigned type that holds a bit pattern: `u8`, `u16`, `u32` or `u64`.
pub trait Bits: Pod + Default + Ord + Not<Output = Self> + BitAnd<Output = Self> + Into<u64> + Send + Sync {
    /// The low bits of `bits`.
    fn truncate(bits: u64) -> Self;
}

macro_rules! bits {
    ($($type:ty),+) => {$(
        impl Bits for $type {
            #[inline(always)]
            fn truncate(bits: u64) -> Self {
                bits as Self
            }
        }
    )+};
}
bits!(u8, u16, u32, u64);
