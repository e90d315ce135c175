//! Has a judge on a device sum up a grid's blocks, so that their results need not come to the host.
//!
//! The CPU judges again the worst elements of every sort, and one whole block of each tile. It also takes each block that
//! the device leaves, and each that a waiver or an overrun bears on.

use std::ops::Range;

use super::blocks::{Block, Blocks, Summary};
use crate::reference::formula::{DotBound, Factor};
use crate::sweep::PerSubject;
use crate::sweep::arrays::with_element;
use crate::sweep::shaped::{Shape, ShapedArrays};
use crate::{Error, Result};

/// A product, each of whose elements is the sum of `count` equal terms.
pub struct Grid<'a> {
    pub shape: &'a Shape,
    pub first_input: u64,
    /// The factor of each row, and then that of each column.
    pub factors: &'a [Vec<Factor>; 2],
    pub count: f64,
    pub bound: DotBound,
    pub blocks: &'a [Block],
}

pub trait RemoteJudge: Sync {
    /// Calls the subject and judges its results. The last of the arrays has only the guards of those.
    fn judge(&self, arrays: &mut ShapedArrays, grid: &Grid) -> Result<Box<dyn RemoteResults + '_>>;

    /// The error for a claim of its that the CPU refutes.
    fn distrust(&self, why: &str) -> Error;

    /// It differs from run to run, so that nightly runs check ever more blocks.
    fn random(&self) -> u64;
}

/// The results of one call, which are still on the device.
pub trait RemoteResults {
    /// What was found in the block in this place, without any waiver. It is `None` if the block is left to the CPU.
    fn summary(&self, block: usize) -> Option<Summary>;

    /// The bytes of these elements, in aligned words.
    fn download(&self, elements: Range<usize>) -> Result<Vec<u32>>;
}

/// The summary of each block of a whole tile.
pub fn summaries(
    remote: &dyn RemoteJudge,
    judge: &mut Blocks,
    arrays: &mut ShapedArrays,
    blocks: &[Block],
) -> Result<Vec<Summary>> {
    let (factors, computation) = (judge.elements.factors, &judge.elements.computation);
    let shape = factors.shape(computation.function);
    let (first_input, count) = (judge.call.tile.first_input, factors.inner.counts[0]);
    let grid = Grid { shape: &shape, first_input, factors: &judge.factors, count, bound: computation.bound, blocks };
    let results = remote.judge(arrays, &grid)?;
    judge.elements.overrun = arrays.overrun();

    let element_bytes = arrays.variables[arrays.variables.len() - 1].bytes();
    let checked = remote.random() as usize % blocks.len();
    let mut held = (0..0, Vec::new());
    let mut all = Vec::with_capacity(blocks.len());
    for (place, block) in blocks.iter().enumerate() {
        let waivers = judge.elements.waivers;
        let is_waivable =
            |own: &Summary| own.sorts.iter().any(|sort| waivers.iter().any(|it| it.class == sort.key.class));
        let theirs = results.summary(place).filter(|own| !is_waivable(own) && !block.is_blamed(judge.elements));
        if place != checked
            && let Some(theirs) = theirs
        {
            all.push(theirs);
            continue;
        }
        if held.0 != block.rows {
            let [start, end] = [block.rows.start, block.rows.end].map(|row| row * factors.columns());
            held = (block.rows.clone(), results.download(start..end)?);
        }
        let ours = with_element!(element_bytes, |Element| {
            judge.summary::<Element>(block, PerSubject { subject: bytemuck::cast_slice(&held.1), against: None })
        });
        if theirs.is_some_and(|theirs| theirs != ours) {
            return Err(
                remote.distrust(&format!("the CPU finds other differences in the block {block:?} of a product"))
            );
        }
        all.push(ours);
    }
    Ok(all)
}
