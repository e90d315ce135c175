//! The two sides of a sweep: the subject, and the reference where that is another subject.

use std::ops::Range;

use super::{Results, Slot};
use crate::Result;

/// Something that each side has.
#[derive(Clone, Copy, Default)]
pub struct Sides<T> {
    pub subject: T,
    pub against: Option<T>,
}

impl<T> Sides<T> {
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::once(&self.subject).chain(&self.against)
    }

    pub fn map<'a, U>(&'a self, change: impl Fn(&'a T) -> U) -> Sides<U> {
        Sides { subject: change(&self.subject), against: self.against.as_ref().map(change) }
    }

    pub fn try_map<'a, U>(&'a self, change: impl Fn(&'a T) -> Result<U>) -> Result<Sides<U>> {
        Ok(Sides { subject: change(&self.subject)?, against: self.against.as_ref().map(change).transpose()? })
    }

    /// Joins what each side has in `self` and in `other`.
    pub(super) fn with<'a, U, V>(&'a self, other: &'a Sides<U>, join: impl Fn(&'a T, &'a U) -> V) -> Sides<V> {
        let against = self.against.as_ref().zip(other.against.as_ref()).map(|(own, other)| join(own, other));
        Sides { subject: join(&self.subject, &other.subject), against }
    }
}

pub(super) type Slots<'a> = Sides<Box<dyn Slot + 'a>>;

impl Slots<'_> {
    pub(super) fn start(&mut self, inputs: &Range<u64>, fill: u32) -> Result<()> {
        self.subject.start(inputs.clone(), fill)?;
        self.against.as_mut().map_or(Ok(()), |slot| slot.start(inputs.clone(), fill))
    }

    pub(super) fn finish(&mut self) -> Result<Sides<Results<'_>>> {
        let subject = self.subject.finish()?;
        Ok(Sides { subject, against: self.against.as_mut().map(|slot| slot.finish()).transpose()? })
    }
}
