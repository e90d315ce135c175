//! A `--cuda` expression whose signature is not simple. It is compiled into `kernels/on_arrays.cu`.

use bytemuck::{Pod, Zeroable};

use super::KernelSource;
use super::copies::DeviceRoom;
use crate::backend::cuda::Grid;
use crate::reference::{Function, MOST_OPERANDS};
use crate::sweep::Source;
use crate::sweep::arrays::{Arguments, Native};

pub const SOURCE: &str = include_str!("../../../kernels/on_arrays.cu");
const BLOCK_THREADS: u32 = 256;

/// `ulpsweep_arrays` in that file.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Params {
    length: u64,
    addresses: [u64; 2 * MOST_OPERANDS],
}

pub fn source(function: Function, KernelSource { cuda, kernel, code_hash, .. }: KernelSource) -> Box<dyn Source> {
    let room = DeviceRoom::default();
    let call = move |arguments: &mut Arguments, _: &str| {
        let mut params = Params { length: arguments.length as u64, ..Params::zeroed() };
        let grid = Grid { blocks: (arguments.length as u32).div_ceil(BLOCK_THREADS), threads: BLOCK_THREADS };
        room.with_copies(cuda.gpu()?, arguments, None, |copies| {
            params.addresses[..copies.addresses.len()].copy_from_slice(&copies.addresses);
            // SAFETY: `Params` mirrors the kernel's struct, and the copies last until the GPU has been waited for.
            unsafe { copies.stream.launch(&kernel, grid, &params) }
        })
    };
    Native::fallible(function, code_hash, call).into_source(None)
}
