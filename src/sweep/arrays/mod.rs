//! Subjects that take arrays, and so can be wrong in a tail, at an odd address or between neighbours.
//!
//! [`LaidOut`] makes a [`Source`](super::Source) of an [`ArrayFunction`], and tries it in each [`Layout`]. [`Native`] is
//! the array function of code that is called from this process.

mod guarded;
mod huge;
mod laid_out;
mod layout;
mod native;
mod sample;
mod shared_calls;
mod tile_slot;

pub use guarded::{ALIGNMENT, Guarded, Guards, Overrun};
pub use huge::Huge;
pub use laid_out::{ArrayFunction, Called, LaidOut};
pub use layout::{Geometry, Layout, LayoutSets, MAX_LENGTH, View};
pub(crate) use native::with_element;
pub use native::{Arguments, Native, fill_operand};
