//! Two-operand references along a row: `a` is fixed, and `b` counts up.

use std::marker::PhantomData;

use super::screen::Screen;
use super::simd::{Bf16, F16, Isa, LANES, Level, Small, Vectorised, each_lane};
use crate::float::{self, Format};

/// One `a`, and an aligned run of `b`.
pub struct Operands {
    pub a_bits: u16,
    pub b_bits: [u16; LANES],
    pub a: f32,
    pub b: [f32; LANES],
}

/// The vector form of a two-operand op.
pub trait RowOp {
    /// The correctly rounded results. Mark it `#[inline(always)]`.
    fn lanes<F: Small>(isa: impl Isa, x: &Operands) -> [u16; LANES];
}

/// Part of a row, and a subject's results for it.
pub struct Run<'a> {
    pub first: u64,
    pub got: &'a [u16],
    /// Receives the right results.
    pub want: &'a mut [u16],
}

/// Computes a run's right results and compares them in one pass. Returns whether any is a suspect.
pub type RowCheck = fn(Level, Format, Run) -> bool;

/// The [`RowCheck`] of an op.
pub fn check<Op: RowOp>(level: Level, format: Format, run: Run) -> bool {
    match format {
        float::F16 => level.run(Fused::<Op, F16>(run, PhantomData)),
        _ => level.run(Fused::<Op, Bf16>(run, PhantomData)),
    }
}

struct Fused<'a, Op, F>(Run<'a>, PhantomData<(Op, F)>);

impl<Op: RowOp, F: Small> Vectorised for Fused<'_, Op, F> {
    type Output = bool;

    #[inline(always)]
    fn run(self, isa: impl Isa) -> bool {
        let Run { first, got, want } = self.0;
        let (a_bits, b_first) = ((first >> 16) as u16, first as usize & 0xffff);
        assert!(got.len() == want.len() && b_first + got.len() <= 1 << 16);
        let screen = Screen::new(F::FORMAT, true);
        let a = F::widen(isa, [a_bits; LANES])[0];

        if b_first % LANES != 0 || got.len() % LANES != 0 {
            // Only the edge of a range or a single `eval` comes here.
            let start = b_first - b_first % LANES;
            let mut whole = vec![0; (b_first + got.len() - start).next_multiple_of(LANES)];
            for (i, out) in whole.as_chunks_mut().0.iter_mut().enumerate() {
                *out = lanes::<Op, F>(isa, a_bits, a, start + i * LANES);
            }
            want.copy_from_slice(&whole[b_first - start..][..got.len()]);
            return got.iter().zip(want).any(|(&got, &mut want)| screen.suspects(got, want));
        }

        let mut suspects = [0u16; LANES];
        for (i, (got, out)) in got.as_chunks::<LANES>().0.iter().zip(want.as_chunks_mut().0).enumerate() {
            let want = lanes::<Op, F>(isa, a_bits, a, b_first + i * LANES);
            suspects = each_lane(|i| if screen.suspects(got[i], want[i]) { u16::MAX } else { suspects[i] });
            *out = want;
        }
        suspects != [0; LANES]
    }
}

#[inline(always)]
fn lanes<Op: RowOp, F: Small>(isa: impl Isa, a_bits: u16, a: f32, b_first: usize) -> [u16; LANES] {
    let b_bits = each_lane(|i| b_first as u16 | i as u16);
    Op::lanes::<F>(isa, &Operands { a_bits, b_bits, a, b: F::widen(isa, b_bits) })
}
