//! Runs an op's vector form along a row, and compares a subject's results with it in the same pass.
//!
//! A *row* is the 65,536 inputs in which the last operand counts up and the others are fixed. A *run* is [`LANES`]
//! aligned inputs of a row. An op's vector form is a [`VectorForm`], which answers for one run at a time.

use std::marker::PhantomData;

use super::screen::Screen;
use crate::Result;
use crate::float::{self, BOOL, Format};
use crate::reference::simd::{Bf16, F16, HalfFormat, Isa, LANES, Level, MAGNITUDE, Vectorised, each_lane};

/// What a vector form gives for a lane that it leaves to the plain reference.
pub const DEFERRED: u16 = 0xffff;

/// One `a`, and an aligned run of `b`. Of three operands, these are the last two.
pub struct LaneOperands {
    pub a_bits: u16,
    pub b_bits: [u16; LANES],
    pub a: f32,
    pub b: [f32; LANES],
}

impl LaneOperands {
    /// By how much `a`'s exponent field exceeds `b`'s, where subnormals count as the lowest binade.
    #[inline(always)]
    pub fn gap<F: HalfFormat>(&self) -> i32 {
        F::binade(self.a_bits) - F::binade(self.b_bits[0])
    }
}

/// The vector form of an op.
pub trait VectorForm {
    /// Whether its results are 0 and 1, and not values of the format.
    const PREDICATE: bool = false;

    /// Whether it may give [`DEFERRED`]. Such a form answers only for finite, nonzero operands: a NaN gives a NaN,
    /// and zeros, infinities and 1 beside a NaN go to the plain reference.
    const DEFERS: bool = false;

    /// What is worth working out only once for a row. Most ops have nothing, and say `()`.
    type Constants: Copy + Default;

    /// Works out the constants of the row that holds this input.
    fn constants<F: HalfFormat>(_input: u64) -> Self::Constants {
        Self::Constants::default()
    }

    /// The correctly rounded results. Mark it `#[inline(always)]`.
    fn lanes<F: HalfFormat>(isa: impl Isa, x: &LaneOperands, constants: Self::Constants) -> [u16; LANES];
}

/// Defines a [`VectorForm`] that has no constants, from its name, the flags that it sets, and the body of its `lanes`.
/// In that body, `F` is the format.
macro_rules! vector_form {
    ($name:ident, $($flag:ident,)* |$isa:pat_param, $x:ident| $body:expr) => {
        pub struct $name;

        impl VectorForm for $name {
            $(const $flag: bool = true;)*
            type Constants = ();

            #[inline(always)]
            fn lanes<F: HalfFormat>($isa: impl Isa, $x: &LaneOperands, (): ()) -> [u16; LANES] {
                $body
            }
        }
    };
}
pub(super) use vector_form;

/// Part of a row, and a subject's results for it.
pub struct RowPart<'a> {
    /// The input that the first result belongs to.
    pub first: u64,
    pub got: &'a [u16],
    /// Receives the right results.
    pub want: &'a mut [u16],
}

/// The plain reference's result for an input.
type PlainReference<'a> = &'a dyn Fn(u64) -> Result<u16>;

/// Computes the right results of part of a row, and compares them in the same pass. Returns false only if none of the
/// subject's results is a suspect.
pub type RowCheck = fn(Level, Format, RowPart, PlainReference) -> Result<bool>;

/// The [`RowCheck`] of an op.
pub fn check<Op: VectorForm>(level: Level, format: Format, part: RowPart, plain: PlainReference) -> Result<bool> {
    let start = part.first as usize % LANES;
    let end = start + part.got.len();
    if start != 0 || !end.is_multiple_of(LANES) {
        // The edge of a range, or a single input, is padded to whole runs. The caller is left to compare it.
        let got = vec![0; end.next_multiple_of(LANES)];
        let mut want = vec![0; got.len()];
        check::<Op>(level, format, RowPart { first: part.first - start as u64, got: &got, want: &mut want }, plain)?;
        part.want.copy_from_slice(&want[start..end]);
        return Ok(true);
    }
    match format == float::F16 {
        true => level.run(WholeRuns::<Op, F16> { part, plain, types: PhantomData }),
        false => level.run(WholeRuns::<Op, Bf16> { part, plain, types: PhantomData }),
    }
}

/// The work of [`check`] on a part that consists of whole runs.
struct WholeRuns<'a, Op, F> {
    part: RowPart<'a>,
    plain: PlainReference<'a>,
    types: PhantomData<(Op, F)>,
}

impl<Op: VectorForm, F: HalfFormat> Vectorised for WholeRuns<'_, Op, F> {
    type Output = Result<bool>;

    #[inline(always)]
    fn run(self, isa: impl Isa) -> Result<bool> {
        let RowPart { first, got, want } = self.part;
        let a_bits = (first >> 16) as u16;
        let b_first = first as usize & 0xffff;
        assert!(got.len() == want.len() && b_first + got.len() <= 1 << 16);
        let screen = Screen::new(if Op::PREDICATE { BOOL } else { F::FORMAT }, true);
        let a = F::widen(isa, [a_bits; LANES])[0];
        let a_size = a_bits & MAGNITUDE;
        let constants = Op::constants::<F>(first);
        let infinity = F::FORMAT.infinity() as u16;
        let nan = F::FORMAT.nan() as u16;

        let mut suspects = [0u16; LANES];
        for (run, (got, out)) in got.as_chunks::<LANES>().0.iter().zip(want.as_chunks_mut().0).enumerate() {
            let b_start = (b_first + run * LANES) as u16;
            let b_size = b_start & MAGNITUDE;
            let b_bits = each_lane(|i| b_start | i as u16);
            let mut want = if Op::DEFERS && (a_size == 0 || a_size == infinity) {
                [DEFERRED; LANES]
            } else if Op::DEFERS && (a_size > infinity || b_size >= infinity) && a_size != F::ONE {
                [nan; LANES]
            } else if Op::DEFERS && b_size >= infinity {
                // This is 1 beside a NaN, and pow(1, NaN) is 1.
                [DEFERRED; LANES]
            } else {
                Op::lanes::<F>(isa, &LaneOperands { a_bits, b_bits, a, b: F::widen(isa, b_bits) }, constants)
            };
            if Op::DEFERS {
                // A `b` that is zero or infinite is always the first of its run.
                if b_size == 0 || b_size == infinity {
                    want = each_lane(|i| if i == 0 { DEFERRED } else { want[i] });
                }
                if any_deferred(&want) {
                    // Going through `out` keeps `want` from having an address, so it can stay in registers.
                    *out = want;
                    settle(out, first + (run * LANES) as u64, self.plain)?;
                    want = *out;
                }
            }
            suspects = each_lane(|i| if screen.suspects(got[i], want[i]) { u16::MAX } else { suspects[i] });
            *out = want;
        }
        Ok(suspects != [0; LANES])
    }
}

/// Looks at every lane, because `Iterator::any` stops early and so is not vectorised.
#[inline(always)]
fn any_deferred<const N: usize>(results: &[u16; N]) -> bool {
    results.iter().fold(false, |any, &bits| any | (bits == DEFERRED))
}

/// Replaces each [`DEFERRED`] by the plain reference's result. They are few, so it searches a group at a time.
#[cold]
#[inline(never)]
fn settle(results: &mut [u16; LANES], first: u64, plain: PlainReference) -> Result<()> {
    const GROUP: usize = 16;
    for (group, first) in results.as_chunks_mut::<GROUP>().0.iter_mut().zip((first..).step_by(GROUP)) {
        if any_deferred(group) {
            for (result, input) in group.iter_mut().zip(first..).filter(|(result, _)| **result == DEFERRED) {
                *result = plain(input)?;
            }
        }
    }
    Ok(())
}
