//! The right codes under the scales of one call.
//!
//! A scale of one byte has few values, so each that is met gets a table. An f32 scale is new in every row, and a faulty
//! subject's may be new in every block. There only a row's prevailing scale has a table.

use std::cell::OnceCell;

use super::judges::{Judges, Scaling};
use super::pattern::Pattern;
use super::row::Row;
use crate::subject::blocks::SIGN;

/// The right codes under one scale.
pub struct Table {
    /// They are in the order of the elements' bits.
    pub of_elements: Vec<u8>,
    /// They are those of the own elements of the pattern's slots.
    pub of_slots: Vec<u8>,
}

pub struct Tables {
    /// The scale of the only table, if scales are wider than a byte.
    prevailing: Option<u32>,
    /// There is one for each scale of one byte. The prevailing scale has the first.
    tables: Vec<OnceCell<Table>>,
}

impl Tables {
    pub fn new() -> Self {
        Self { prevailing: None, tables: (0..=u8::MAX).map(|_| OnceCell::new()).collect() }
    }

    pub fn enter_row(&mut self, judges: &Judges, pattern: &Pattern, row: &Row) {
        if judges.scheme.recipe.scale_format().bits > u8::BITS {
            let prevailing = Some(majority(pattern.judged().map(|block| row.scales[block.index])));
            if std::mem::replace(&mut self.prevailing, prevailing) != prevailing {
                self.tables[0].take();
            }
        }
    }

    /// The table of a scale that has this meaning. It is made when it is first asked for.
    pub fn get(&self, judges: &Judges, pattern: &Pattern, scale: u32, scaling: Scaling) -> Option<&Table> {
        let index = self.prevailing.map_or(Some(scale as usize), |prevailing| (scale == prevailing).then_some(0))?;
        let table = || {
            let of_elements = all_codes(judges, scaling);
            let by_bits: &[u8; 1 << 16] = of_elements[..].try_into().expect("every element has a code");
            let of_slots = pattern.blocks.elements.iter().map(|&element| by_bits[usize::from(element)]).collect();
            Table { of_elements, of_slots }
        };
        matches!(scaling, Scaling::By(_)).then(|| self.tables[index].get_or_init(table))
    }
}

/// The scale that more than half of these are, or any of them if there is none.
fn majority(scales: impl Iterator<Item = u32>) -> u32 {
    let mut leader = 0;
    let mut lead = 0;
    for scale in scales {
        leader = if lead == 0 { scale } else { leader };
        lead += if scale == leader { 1 } else { -1 };
    }
    leader
}

/// The right code of every element, by the element's bits.
fn all_codes(judges: &Judges, scaling: Scaling) -> Vec<u8> {
    let code = |bits: usize| judges.want(bits as u16, scaling).expect("the scale has a divisor");
    let mut codes = vec![0; 1 << 16];
    let first_nan = judges.format.infinity() as usize + 1;
    for sign in [0, usize::from(SIGN)] {
        for run in [sign..sign + first_nan, sign + first_nan..sign + usize::from(SIGN)] {
            codes[run.start] = code(run.start);
            codes[run.end - 1] = code(run.end - 1);
            fill_between(&mut codes[run.clone()], run.start, &code);
        }
    }
    codes
}

/// Fills in a run of codes whose two ends are known. Rounding is monotonic, so equal ends make a constant run.
fn fill_between(codes: &mut [u8], start: usize, code: &impl Fn(usize) -> u8) {
    if codes.len() <= 2 {
        return;
    }
    if codes[0] == codes[codes.len() - 1] {
        return codes.fill(codes[0]);
    }
    let middle = codes.len() / 2;
    codes[middle] = code(start + middle);
    fill_between(&mut codes[..=middle], start, code);
    fill_between(&mut codes[middle..], start + middle, code);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::HALVES;
    use crate::modules::quantise::Part;
    use crate::modules::quantise::judges::PartJudge;
    use crate::modules::quantise::recipe::{Recipe, Scheme};
    use crate::sweep::Rule;

    #[test]
    fn bisection_gives_the_code_of_every_element() {
        let plain = |recipe: Recipe| recipe.elements().iter().map(move |&element| Scheme::plain(recipe, element));
        for scheme in [Recipe::MxFloor, Recipe::Absmax].into_iter().flat_map(plain) {
            for format in HALVES {
                let judge = |part: Part| PartJudge::new(part.numbering(scheme, format), Rule::default(), Vec::new());
                let judges = Judges::new(scheme, judge(Part::Scales), judge(Part::Codes));
                for scaling in [1e-38, 0.0123, -3.0, 1e30].map(Scaling::By) {
                    let one_by_one = (0..=u16::MAX).flat_map(|element| judges.want(element, scaling));
                    assert!(one_by_one.eq(all_codes(&judges, scaling)), "{scheme:?} {}", format.name);
                }
            }
        }
    }
}
