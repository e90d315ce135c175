//! Compares the model with CUB's compile-time constants. It needs no GPU.

use std::ops::RangeInclusive;

use super::{Algorithm, Decision};
use crate::modules::Checks;
use crate::{Error, Result};

/// The sizes of one sweep. NVRTC's time grows faster than their number, and sweeps compile in parallel.
pub const SIZES_PER_SWEEP: usize = 128;
pub const PLANNED: u64 = (SIZES_PER_SWEEP * Decision::FIELDS.len()) as u64;

/// The sizes of the sweep that holds `size`.
pub fn sizes_around(size: usize) -> RangeInclusive<usize> {
    let last = size.next_multiple_of(SIZES_PER_SWEEP);
    last + 1 - SIZES_PER_SWEEP..=last
}

/// `ptx` is that of `kernels/vsmem/policy.cu`, for the sizes from `first` on.
pub fn check(algorithm: Algorithm, first: usize, ptx: &[u8], checks: &mut Checks) -> Result<()> {
    let table = table(&String::from_utf8_lossy(ptx))
        .ok_or_else(|| Error::Unfinished("the table of CUB's decisions cannot be read from this NVRTC's PTX".into()))?;
    for (size, row) in (first..).zip(table.chunks_exact(size_of::<Decision>())) {
        let got = bytemuck::pod_read_unaligned::<Decision>(row).values();
        let want = algorithm.decide(size).values();
        for (i, field) in Decision::FIELDS.iter().enumerate() {
            checks.equal(got[i], want[i], || format!("items of {size} bytes, {field}"));
        }
    }
    Ok(())
}

/// The bytes of `.b8 ulpsweep_decisions[N] = {0, 1, ...};`, where closing zeros are left out.
fn table(ptx: &str) -> Option<Vec<u8>> {
    let (len, rest) = ptx.split_once(".b8 ulpsweep_decisions[")?.1.split_once("] = {")?;
    let mut bytes =
        rest.split_once('}')?.0.split(',').map(|byte| byte.trim().parse().ok()).collect::<Option<Vec<_>>>()?;
    bytes.resize(len.parse().ok()?, 0);
    Some(bytes)
}
