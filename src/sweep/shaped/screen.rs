//! Tells quickly that a result is one of some possible values. Whatever it does not pass goes to the judge.

use std::sync::OnceLock;

use crate::float::{Format, HALVES};
use crate::reference::Possible;

/// Every value strictly between these rounds to one result. Both are NaN for a result that is left to the judge.
#[derive(Clone, Copy)]
struct Cell {
    low: f32,
    high: f32,
}

/// It has a cell for each result of f16 or bf16, and none for any other format.
#[derive(Clone, Copy)]
pub struct Screen(&'static [Cell]);

impl Screen {
    pub fn new(format: Format) -> Self {
        static CELLS: [OnceLock<Vec<Cell>>; HALVES.len()] = [const { OnceLock::new() }; _];
        let cells = || (0..format.patterns()).map(|bits| cell(format, bits)).collect();
        Self(HALVES.iter().position(|&own| own == format).map_or(&[], |place| CELLS[place].get_or_init(cells)))
    }

    /// Whether some of these values round to `got`. The sign of a zero does not count.
    #[inline(always)]
    pub fn passes(self, possible: Possible, got: u64) -> bool {
        self.0
            .get(got as usize)
            .is_some_and(|cell| (possible.low < cell.high.into()) & (possible.high > cell.low.into()))
    }
}

/// The middle of two neighbours of 16 bits is an f32.
fn cell(format: Format, bits: u64) -> Cell {
    let magnitude = format.magnitude(bits);
    if magnitude >= format.max_finite() {
        return Cell { low: f32::NAN, high: f32::NAN };
    }
    let middle_above = |magnitude| format.decode(magnitude).midpoint(format.decode(magnitude + 1)) as f32;
    let far = middle_above(magnitude);
    let near = magnitude.checked_sub(1).map_or(-far, middle_above);
    if bits == magnitude { Cell { low: near, high: far } } else { Cell { low: -far, high: -near } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_passes_a_value_only_for_the_result_that_the_value_rounds_to() {
        for format in HALVES {
            let screen = Screen::new(format);
            for bits in (0..format.patterns()).filter(|&bits| format.magnitude(bits) < format.max_finite()) {
                let [value, next] = [bits, bits + 1].map(|own| format.decode(own));
                let tie = value.midpoint(next);
                assert!(screen.passes(Possible::only(value), bits));
                for tried in [value, tie.next_down(), tie, tie.next_up(), next, f64::NAN] {
                    let is_right = |own| format.decode(own) == format.decode(format.round(tried));
                    assert!(
                        [bits, bits + 1].iter().all(|&own| is_right(own) || !screen.passes(Possible::only(tried), own))
                    );
                }
            }
        }
    }
}
