//! The shapes of closure that can be verified.

use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::Number;
use super::shapes::CallShape;
use crate::float::Format;
use crate::reference::{Function, MOST_OPERANDS};
use crate::sweep::Source;
use crate::sweep::arrays::{Arguments, Layout, Native};
use crate::sweep::shaped::{Shape, ShapedSubject};
use crate::{Error, Result};

/// A closure or a function that can be verified. `Shape` only tells these apart, and is always inferred.
///
/// | shape | for |
/// | --- | --- |
/// | `Fn(A) -> R`, `Fn(A, B) -> R`, and so on up to eight operands | one input at a time |
/// | `Fn(&[A], &mut [R])`, and likewise up to eight operands | whole slices, all of one length |
/// | `Fn(ProductShape, &[A], &[B], &mut [R])`, with any further operands | [a matrix product](super::ProductShape) |
/// | `Fn(AttentionShape, &[Q], &[K], &[V], &mut [R])` | [attention](super::AttentionShape) |
///
/// The operands and `R` are [`Number`]s, and the elements of slices must be [`bytemuck::Pod`] too. A function over slices is also
/// tried on short, odd, unaligned and shuffled ones. A result that it does not write fails, and so does a write outside
/// its output. For an op that acts along a row, the slices are one row, and the output may have one element.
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
    pub(super) operands: Result<Vec<Format>>,
    pub(super) result: Result<Format>,
    /// Whether it has a loop of its own.
    pub(super) takes_slices: bool,
    /// The name of the family whose shape it takes first, if it takes one.
    pub(super) family: Option<&'static str>,
    /// It takes the counts of that shape, the bytes of each operand, and those of the result.
    call: Box<Call<'a>>,
}

type Call<'a> = dyn Fn(&[usize], &[&[u8]], &mut [u8]) + Send + Sync + 'a;

impl<'a> Sweepable<'a> {
    pub(super) fn into_source(self, function: Function) -> Box<dyn Source + 'a> {
        let layouts = self.takes_slices.then(Layout::defaults);
        let on_arguments = move |arguments: &mut Arguments| self.call_on(&[], arguments, |_, bytes| 0..bytes);
        Native::new(function, String::new(), on_arguments).into_source(layouts)
    }

    /// `part` is given the place and the size of an array, and chooses the bytes of it that the closure gets.
    fn call_on(&self, counts: &[usize], arguments: &mut Arguments, part: impl Fn(usize, usize) -> Range<usize>) {
        let (out, operands) = arguments.arrays.split_last_mut().expect("a closure has a result");
        let mut slices: [&[u8]; MOST_OPERANDS] = Default::default();
        for (place, array) in operands.iter().enumerate() {
            slices[place] = &array.elements()[part(place, array.elements::<u8>().len())];
        }
        let out: &mut [u8] = out.elements_mut();
        let of_out = part(operands.len(), out.len());
        (self.call)(counts, &slices[..operands.len()], &mut out[of_out]);
    }
}

impl ShapedSubject for Sweepable<'_> {
    /// A closure that takes no shape is called on one row at a time.
    fn call(&self, arguments: &mut Arguments, shape: &Shape) -> Result<()> {
        if self.family.is_some() {
            self.call_on(&shape.counts, arguments, |_, bytes| 0..bytes);
            return Ok(());
        }
        let rows = shape.counts[0];
        let result = shape.arrays.len() - 1;
        for row in 0..rows {
            self.call_on(&[], arguments, |place, bytes| match shape.arrays[place][..] {
                [_] if place != result => 0..bytes,
                _ => row * (bytes / rows)..(row + 1) * (bytes / rows),
            });
        }
        Ok(())
    }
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

fn sweepable<'a, R: Number>(
    operands: Vec<Result<Format>>,
    takes_slices: bool,
    call: impl Fn(&[usize], &[&[u8]], &mut [R::Bits]) + Send + Sync + 'a,
) -> Sweepable<'a> {
    let call = Box::new(move |counts: &[usize], operands: &[&[u8]], out: &mut [u8]| {
        call(counts, operands, cast_slice_mut(out))
    });
    Sweepable { operands: operands.into_iter().collect(), result: format_of::<R>(), takes_slices, family: None, call }
}

macro_rules! subjects {
    ($($operand:ident: $Type:ident),+) => {
        impl<$($Type: Number,)+ R: Number, Closure> Subject<fn($($Type),+) -> [R; 0]> for Closure
        where
            Closure: Fn($($Type),+) -> R + Send + Sync,
        {
            fn into_sweepable<'a>(self) -> Sweepable<'a> where Self: 'a {
                sweepable::<R>(vec![$(format_of::<$Type>()),+], false, move |_, operands, out| {
                    let [$($operand),+] = operands else { unreachable!("the arity has been checked") };
                    $(let $operand = &cast_slice::<u8, $Type::Bits>($operand)[..out.len()];)+
                    for (at, out) in out.iter_mut().enumerate() {
                        *out = self($($Type::from_bits($operand[at])),+).to_bits();
                    }
                })
            }
        }

        impl<$($Type: Number + Pod,)+ R: Number + Pod, Closure> Subject<fn($($Type),+) -> [R; 1]> for Closure
        where
            Closure: Fn($(&[$Type],)+ &mut [R]) + Send + Sync,
        {
            fn into_sweepable<'a>(self) -> Sweepable<'a> where Self: 'a {
                sweepable::<R>(vec![$(format_of::<$Type>()),+], true, move |_, operands, out| {
                    let [$($operand),+] = operands else { unreachable!("the arity has been checked") };
                    self($(cast_slice($operand),)+ cast_slice_mut(out))
                })
            }
        }

        impl<S: CallShape, $($Type: Number + Pod,)+ R: Number + Pod, Closure> Subject<fn(S, $($Type),+) -> [R; 2]> for Closure
        where
            Closure: Fn(S, $(&[$Type],)+ &mut [R]) + Send + Sync,
        {
            fn into_sweepable<'a>(self) -> Sweepable<'a> where Self: 'a {
                let own = sweepable::<R>(vec![$(format_of::<$Type>()),+], true, move |counts, operands, out| {
                    let [$($operand),+] = operands else { unreachable!("the arity has been checked") };
                    self(S::of(counts), $(cast_slice($operand),)+ cast_slice_mut(out))
                });
                Sweepable { family: Some(S::FAMILY), ..own }
            }
        }
    };
}
subjects!(a: A);
subjects!(a: A, b: B);
subjects!(a: A, b: B, c: C);
subjects!(a: A, b: B, c: C, d: D);
subjects!(a: A, b: B, c: C, d: D, e: E);
subjects!(a: A, b: B, c: C, d: D, e: E, f: F);
subjects!(a: A, b: B, c: C, d: D, e: E, f: F, g: G);
subjects!(a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H);
