//! The shapes of closure that can be verified.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::Number;
use crate::float::Format;
use crate::reference::Function;
use crate::sweep::Source;
use crate::sweep::arrays::{Arguments, Guarded, Layout, Native};
use crate::{Error, Result};

/// A closure or a function that can be verified. `Shape` only tells these apart, and is always inferred.
///
/// | shape | for |
/// | --- | --- |
/// | `Fn(A) -> R`, `Fn(A, B) -> R`, and so on up to eight operands | one input at a time |
/// | `Fn(&[A], &mut [R])`, and likewise up to eight operands | whole slices, all of one length |
///
/// The operands and `R` are [`Number`]s, and the elements of slices must be [`bytemuck::Pod`] too. A function over slices is also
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
    pub(super) operands: Result<Vec<Format>>,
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

fn sweepable<'a, R: Number>(
    operands: Vec<Result<Format>>,
    layouts: Option<Vec<Layout>>,
    call: impl Fn(&[Guarded], &mut [R::Bits]) + Send + Sync + 'a,
) -> Sweepable<'a> {
    let on_arguments = move |arguments: &mut Arguments| {
        let (out, operands) = arguments.arrays.split_last_mut().expect("a closure has a result");
        call(operands, out.elements_mut());
    };
    let open = move |function| Native::new(function, String::new(), on_arguments).into_source(layouts);
    Sweepable { operands: operands.into_iter().collect(), result: format_of::<R>(), open: Box::new(open) }
}

macro_rules! subjects {
    ($($operand:ident: $Type:ident),+) => {
        impl<$($Type: Number,)+ R: Number, Closure> Subject<fn($($Type),+) -> [R; 0]> for Closure
        where
            Closure: Fn($($Type),+) -> R + Send + Sync,
        {
            fn into_sweepable<'a>(self) -> Sweepable<'a> where Self: 'a {
                sweepable::<R>(vec![$(format_of::<$Type>()),+], None, move |operands, out| {
                    let [$($operand),+] = operands else { unreachable!("the arity has been checked") };
                    $(let $operand = &$operand.elements::<$Type::Bits>()[..out.len()];)+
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
                sweepable::<R>(vec![$(format_of::<$Type>()),+], Some(Layout::defaults()), move |operands, out| {
                    let [$($operand),+] = operands else { unreachable!("the arity has been checked") };
                    self($(cast_slice($operand.elements::<$Type::Bits>()),)+ cast_slice_mut(out))
                })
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
