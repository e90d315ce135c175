//! The Rust API: a closure goes in, and an [`Outcome`] comes out.

mod check;
mod number;
mod outcome;
mod shapes;
mod subject;

pub use check::Check;
pub use number::Number;
pub use outcome::{Difference, Outcome};
pub use shapes::{AttentionShape, ProductShape};
pub use subject::Subject;

pub(crate) use outcome::{Judged, JudgedShaped, Swept};

/// Runs `subject` on every input, and compares each result with the correctly rounded one.
///
/// `fma` on a 16-bit format and conversions from `f64` have too many inputs, and get a directed set of them. In `f32`
/// there are only the catalogue's ops of one operand.
///
/// `check` is the name of an op, as `ulpsweep list` shows them, or a [`Check`] for a formula, a range or a tolerance.
/// `subject` is [a closure of up to eight operands, or over slices](Subject). Its types choose the formats. It runs in
/// this process, on rayon's threads, and a panic in it is passed on.
///
/// ```
/// use half::f16;
///
/// ulpsweep::verify("exp", |x: f16| f16::from_f32(x.to_f32().exp())).assert_ok();
///
/// let outcome = ulpsweep::verify("expm1", |x: f16| f16::from_f32(x.to_f32().exp()) - f16::ONE);
/// assert!(!outcome.is_ok());
/// println!("{outcome}");
/// ```
pub fn verify<Shape>(check: impl Into<Check>, subject: impl Subject<Shape>) -> Outcome {
    let name = std::any::type_name_of_val(&subject);
    Outcome { swept: check.into().run(subject.into_sweepable(), name) }
}
