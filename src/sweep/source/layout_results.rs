//! Results from the other layouts of arrays, which a subject gives ahead of the sweep for some or all of its inputs.
//!
//! The sweep proper hands a subject consecutive inputs in long, aligned arrays. That hides faults in a vector's tail,
//! at odd addresses and between neighbours. The results here are joined to the sweep's own, so that an input is still
//! counted once, and is judged by the worst of its results.

use std::ops::Range;

use crate::sweep::PerSubject;

/// What a subject did with one input in one place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Written(u32),
    /// The output still held what it was filled with.
    Unwritten,
    /// The subject wrote outside its output, at the end where this input was.
    Overran,
}

/// The answers of one subject in all its other layouts.
#[derive(Default)]
pub struct LayoutResults {
    /// The inputs that were evaluated, in rising order.
    pub inputs: Vec<u64>,
    pub placements: Vec<Placement>,
}

/// Those of a sweep's subject, and of the subject that it is compared with.
pub type OtherLayouts = PerSubject<LayoutResults>;

/// The answers from one layout.
pub struct Placement {
    /// What a mismatch's `detail` calls it.
    pub name: String,
    /// One for each of [`LayoutResults::inputs`], or `None` for an input that was not placed this way.
    pub answers: Vec<Option<Answer>>,
    /// Whether the inputs were shuffled. Such an answer counts only if no earlier placement gave it, so a subject
    /// that does not mind its neighbours has the same digests with and without shuffling.
    pub shuffled: bool,
    /// Whether each answer was picked from several by its value. Such answers do not tell how often each comes.
    pub is_selected: bool,
}

impl LayoutResults {
    /// Where the inputs that lie in `inputs` are in [`LayoutResults::inputs`].
    pub fn indices(&self, inputs: &Range<u64>) -> Range<usize> {
        let start = self.inputs.partition_point(|&input| input < inputs.start);
        let count = self.inputs[start..].iter().take_while(|&&input| input < inputs.end).count();
        start..start + count
    }

    /// Whether every placement of the input at `index` gave `answer`.
    pub fn agrees(&self, index: usize, answer: Answer) -> bool {
        self.placements.iter().all(|placement| placement.answers[index].is_none_or(|own| own == answer))
    }
}
