//! The shapes of closure that can be verified.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::Number;
use crate::float::Format;
use crate::reference::Function;
use crate::sweep::Source;
use crate::sweep::arrays::{Arguments, Layout, Native};
use crate::{Error, Result};

/// A closure or a function that can be verified. `Shape` only tells these apart, and is always inferred.
///
/// | shape | for |
/// | --- | --- |
/// | `Fn(A) -> R`, `Fn(A, A) -> R`, `Fn(A, A, A) -> R` | one input at a time |
/// | `Fn(&[A], &mut [R])`, and likewise with two or three operands | whole slices, all of one length |
///
/// `A` and `R` are [`Number`]s, and the elements of slices must be [`bytemuck::Pod`] too. A function over slices is also
/// tried on short, odd, unaligned and shuffled ones. A result that it does not write fails, and so does a write outside
/// its output.
///
/// ```
/// use half::bf16;
///
/// fn negate(values: &[bf16], out: &mut [bf16]) {
///     // This forgets the last element of an odd length.
///     for (pair, out) in values.chunks_exact(2).zip(out.chunks_exact_mut(2)) {
///         out.copy_from_slice(&[-pair[0], -pair[1]]);
///     }
/// }
///
/// assert!(!ulpsweep::verify("neg", negate).is_ok());
/// ```
pub trait Subject<Shape> {
    #[doc(hidden)]
    fn into_sweepable<'a>(self) -> Sweepable<'a>
    where
        Self: 'a;
}

/// A closure, with its types turned into data.
pub struct Sweepable<'a> {
    pub(super) arity: u32,
    pub(super) operand: Result<Format>,
    pub(super) result: Result<Format>,
    pub(super) open: Box<dyn FnOnce(Function) -> Box<dyn Source + 'a> + 'a>,
}

/// The format that a type says it holds. It is refused if that does not exist, or has another size.
fn format_of<N: Number>() -> Result<Format> {
    let format = Format::stored(N::FORMAT).map_or_else(|| Format::named(N::FORMAT), Ok)?;
    let needed = format.storage_bits() as usize;
    match 8 * size_of::<N::Bits>() {
        bits if bits == needed => Ok(format),
        bits => Err(Error::Usage(format!("{} takes {needed} bits, and the type's `Bits` has {bits}", format.name))),
    }
}

fn sweepable<'a, A: Number, R: Number>(
    arity: u32,
    layouts: Option<Vec<Layout>>,
    call: impl Fn(&mut Arguments<A::Bits, R::Bits>) + Send + Sync + 'a,
) -> Sweepable<'a> {
    let open = move |function| Native::new(function, String::new(), call).into_source(layouts);
    Sweepable { arity, operand: format_of::<A>(), result: format_of::<R>(), open: Box::new(open) }
}

/// Stands for `A` once for each operand.
macro_rules! operand_type {
    ($operand:ident) => {
        A
    };
}

macro_rules! subjects {
    ($arity:literal: $($operand:ident),+) => {
        impl<A: Number, R: Number, F> Subject<fn($(operand_type!($operand)),+) -> [R; 0]> for F
        where
            F: Fn($(operand_type!($operand)),+) -> R + Send + Sync,
        {
            fn into_sweepable<'a>(self) -> Sweepable<'a> where Self: 'a {
                sweepable::<A, R>($arity, None, move |Arguments { operands: [$($operand,)+ ..], out }| {
                    let out = out.elements_mut();
                    $(let $operand = &$operand.elements()[..out.len()];)+
                    for (i, out) in out.iter_mut().enumerate() {
                        *out = self($(A::from_bits($operand[i])),+).to_bits();
                    }
                })
            }
        }

        impl<A: Number + Pod, R: Number + Pod, F> Subject<fn($(operand_type!($operand)),+) -> [R; 1]> for F
        where
            F: Fn($(&[operand_type!($operand)],)+ &mut [R]) + Send + Sync,
        {
            fn into_sweepable<'a>(self) -> Sweepable<'a> where Self: 'a {
                sweepable::<A, R>($arity, Some(Layout::defaults()), move |Arguments { operands: [$($operand,)+ ..], out }| {
                    self($(cast_slice($operand.elements()),)+ cast_slice_mut(out.elements_mut()))
                })
            }
        }
    };
}
subjects!(1: a);
subjects!(2: a, b);
subjects!(3: a, b, c);
