//! The names that a formula has defined so far, as in `t = a * b; t + c`.

use crate::reference::formula::graph::Id;

#[derive(Default)]
pub struct Steps<'a> {
    /// A later step hides an earlier one of its name.
    all: Vec<Step<'a>>,
    /// The bytes that writing out the names would add to the statement that is being read.
    added_length: usize,
}

struct Step<'a> {
    name: &'a str,
    value: Id,
    /// The bytes of its text, with its own names written out.
    length: usize,
    is_used: bool,
}

impl<'a> Steps<'a> {
    pub fn define(&mut self, name: &'a str, value: Id, length: usize) {
        self.all.push(Step { name, value, length, is_used: false });
    }

    /// Counts a use of a name, and gives what it stands for.
    pub fn value_of(&mut self, name: &str) -> Option<Id> {
        let step = self.all.iter_mut().rfind(|step| step.name == name)?;
        step.is_used = true;
        self.added_length += step.length.saturating_sub(name.len());
        Some(step.value)
    }

    pub fn take_added_length(&mut self) -> usize {
        std::mem::take(&mut self.added_length)
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.all.iter().map(|step| step.name)
    }

    /// A step that nothing uses is a mistake, which would leave part of a kernel unchecked.
    pub fn unused(&self) -> Option<&'a str> {
        self.all.iter().find(|step| !step.is_used).map(|step| step.name)
    }
}
