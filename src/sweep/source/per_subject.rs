//! A sweep runs one subject, or two if `--against` makes another subject its reference.

use std::ops::Range;

use crate::Result;
use crate::sweep::{Results, Slot};

/// One value for the subject under test, and one for the subject that it is compared with, if there is one.
#[derive(Clone, Copy, Default)]
pub struct PerSubject<T> {
    pub subject: T,
    pub against: Option<T>,
}

impl<T> PerSubject<T> {
    /// A subject that is held to the exact reference.
    pub fn alone(subject: T) -> Self {
        Self { subject, against: None }
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::once(&self.subject).chain(&self.against)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        std::iter::once(&mut self.subject).chain(&mut self.against)
    }

    pub fn map<'a, U>(&'a self, change: impl Fn(&'a T) -> U) -> PerSubject<U> {
        PerSubject { subject: change(&self.subject), against: self.against.as_ref().map(change) }
    }

    pub fn try_map<'a, U>(&'a self, change: impl Fn(&'a T) -> Result<U>) -> Result<PerSubject<U>> {
        Ok(PerSubject { subject: change(&self.subject)?, against: self.against.as_ref().map(change).transpose()? })
    }

    /// Joins what each subject has in `self` and in `other`.
    pub(crate) fn with<'a, U, V>(
        &'a self,
        other: &'a PerSubject<U>,
        join: impl Fn(&'a T, &'a U) -> V,
    ) -> PerSubject<V> {
        let against = self.against.as_ref().zip(other.against.as_ref()).map(|(own, other)| join(own, other));
        PerSubject { subject: join(&self.subject, &other.subject), against }
    }
}

pub(crate) type Slots<'a> = PerSubject<Box<dyn Slot + 'a>>;

impl Slots<'_> {
    pub(crate) fn start(&mut self, inputs: &Range<u64>, fill: u32) -> Result<()> {
        self.subject.start(inputs, fill)?;
        self.against.as_mut().map_or(Ok(()), |slot| slot.start(inputs, fill))
    }

    pub(crate) fn finish(&mut self, inputs: &Range<u64>, fill: u32) -> Result<PerSubject<Results<'_>>> {
        let subject = self.subject.finish(inputs, fill)?;
        Ok(PerSubject { subject, against: self.against.as_mut().map(|slot| slot.finish(inputs, fill)).transpose()? })
    }
}
