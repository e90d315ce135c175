//! References along a row: the last operand counts up, and the others are fixed.

use std::marker::PhantomData;

use super::screen::Screen;
use super::simd::{Bf16, F16, Isa, LANES, Level, Small, Vectorised, each_lane};
use crate::Result;
use crate::float::{self, BOOL, Format};

/// What a vector form gives for a lane that it leaves to the plain reference.
pub const DEFERRED: u16 = 0xffff;

/// One `a`, and an aligned run of `b`. Of three operands, these are the last two.
pub struct Operands {
    pub a_bits: u16,
    pub b_bits: [u16; LANES],
    pub a: f32,
    pub b: [f32; LANES],
    /// What [`RowOp::constants`] gave.
    pub constants: [f64; 2],
}

impl Operands {
    /// By how much `a`'s exponent field exceeds `b`'s, where subnormals count as the lowest binade.
    #[inline(always)]
    pub fn gap<F: Small>(&self) -> i32 {
        F::binade(self.a_bits) - F::binade(self.b_bits[0])
    }
}

/// The vector form of an op.
pub trait RowOp {
    const PREDICATE: bool = false;
    /// Whether it may give [`DEFERRED`]. Such a form answers only for finite, nonzero operands: a NaN gives a NaN,
    /// and zeros, infinities and 1 beside a NaN go to the plain reference.
    const DEFERS: bool = false;

    /// What is worth working out once for the row of this input.
    fn constants<F: Small>(_input: u64) -> [f64; 2] {
        [0.0; 2]
    }

    /// The correctly rounded results. Mark it `#[inline(always)]`.
    fn lanes<F: Small>(isa: impl Isa, x: &Operands) -> [u16; LANES];
}

/// Part of a row, and a subject's results for it.
pub struct RowPart<'a> {
    pub first: u64,
    pub got: &'a [u16],
    /// Receives the right results.
    pub want: &'a mut [u16],
}

/// The plain reference's result for an input.
type Plain<'a> = &'a dyn Fn(u64) -> Result<u16>;

/// Computes a run's right results and compares them in one pass. Returns whether any is a suspect.
pub type RowCheck = fn(Level, Format, RowPart, Plain) -> Result<bool>;

/// The [`RowCheck`] of an op.
pub fn check<Op: RowOp>(level: Level, format: Format, run: RowPart, plain: Plain) -> Result<bool> {
    let start = run.first as usize % LANES;
    let end = run.first as usize % LANES + run.got.len();
    if start != 0 || end % LANES != 0 {
        // Only the edge of a range or a single `eval` comes here.
        let got = vec![0; end.next_multiple_of(LANES)];
        let mut want = vec![0; end.next_multiple_of(LANES)];
        check::<Op>(level, format, RowPart { first: run.first - start as u64, got: &got, want: &mut want }, plain)?;
        run.want.copy_from_slice(&want[start..end]);
        return Ok(true);
    }
    match format == float::F16 {
        true => level.run(Fused::<Op, F16>(run, plain, PhantomData)),
        false => level.run(Fused::<Op, Bf16>(run, plain, PhantomData)),
    }
}

struct Fused<'a, Op, F>(RowPart<'a>, Plain<'a>, PhantomData<(Op, F)>);

impl<Op: RowOp, F: Small> Vectorised for Fused<'_, Op, F> {
    type Output = Result<bool>;

    #[inline(always)]
    fn run(self, isa: impl Isa) -> Result<bool> {
        let Self(RowPart { first, got, want }, plain, _) = self;
        let a_bits = (first >> 16) as u16;
        let b_first = first as usize & 0xffff;
        assert!(got.len() == want.len() && b_first + got.len() <= 1 << 16);
        let screen = Screen::new(if Op::PREDICATE { BOOL } else { F::FORMAT }, true);
        let a = F::widen(isa, [a_bits; LANES])[0];
        let constants = Op::constants::<F>(first);
        let infinity = F::FORMAT.infinity() as u16;
        let nan = F::FORMAT.nan() as u16;

        let mut suspects = [0u16; LANES];
        for (i, (got, out)) in got.as_chunks::<LANES>().0.iter().zip(want.as_chunks_mut().0).enumerate() {
            let b_run = (b_first + i * LANES) as u16;
            let b_bits = each_lane(|i| b_run | i as u16);
            let mut want = match (a_bits & 0x7fff, b_run & 0x7fff) {
                (a, _) if Op::DEFERS && (a == 0 || a == infinity) => [DEFERRED; LANES],
                (a, b) if Op::DEFERS && (a > infinity || b >= infinity) && a != F::ONE => [nan; LANES],
                (_, b) if Op::DEFERS && b >= infinity => [DEFERRED; LANES],
                _ => Op::lanes::<F>(isa, &Operands { a_bits, b_bits, a, b: F::widen(isa, b_bits), constants }),
            };
            if Op::DEFERS {
                if b_run & 0x7fff == 0 || b_run & 0x7fff == infinity {
                    want = each_lane(|i| if i == 0 { DEFERRED } else { want[i] });
                }
                if want.iter().fold(false, |any, &bits| any | (bits == DEFERRED)) {
                    *out = want;
                    settle(out, first + (i * LANES) as u64, plain)?;
                    want = *out;
                }
            }
            suspects = each_lane(|i| if screen.suspects(got[i], want[i]) { u16::MAX } else { suspects[i] });
            *out = want;
        }
        Ok(suspects != [0; LANES])
    }
}

#[cold]
#[inline(never)]
fn settle(results: &mut [u16; LANES], first: u64, plain: Plain) -> Result<()> {
    for (some, first) in results.as_chunks_mut::<16>().0.iter_mut().zip((first..).step_by(16)) {
        if some.iter().fold(false, |any, &bits| any | (bits == DEFERRED)) {
            for (result, input) in some.iter_mut().zip(first..).filter(|(result, _)| **result == DEFERRED) {
                *result = plain(input)?;
            }
        }
    }
    Ok(())
}
