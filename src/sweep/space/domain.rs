//! Which inputs a sweep covers, and how they are cut into tiles.

use std::ops::Range;

use super::Space;
use super::range::InputRange;
use crate::hash::mix;
use crate::reference::directed::{self, TILE_INPUTS};
use crate::reference::inputs::f32_operands::Window;
use crate::reference::runs::{count, holds, nth};
use crate::reference::{F64_ROTATION, Fit, Function, Numbering, OperandBits};
use crate::{Error, Result};

/// A range of triples that touches no more tiles than this is swept whole, in place of the directed set.
const MOST_LISTED_TILES: usize = 1 << 16;
/// A range of f64 that holds fewer inputs of the usual directed set than this gets more.
const LEAST_F64_INPUTS: u64 = 512;

/// Consecutive inputs of one tile, which a subject is asked for at once.
pub struct Block {
    pub tile: u64,
    pub inputs: Range<u64>,
}

/// The inputs of an elementwise function that lie in a range.
#[derive(Clone)]
pub struct Domain {
    numbering: Numbering,
    /// For each operand, its runs of codes in rising order.
    axes: Vec<Vec<Range<u64>>>,
    /// The same in bit patterns, which are the codes unless the operands are sampled.
    patterns: Vec<Vec<Range<u64>>>,
    tile_inputs: u64,
    /// The numbers of its tiles in rising order, unless it has them all.
    listed: Option<Vec<u64>>,
    /// Whether its tiles were chosen to fill its range.
    has_own_tiles: bool,
}

impl Domain {
    /// All that is in range, or where that is too much, a directed set that fills the range.
    pub fn new(function: Function, range: Option<&InputRange>) -> Result<Self> {
        let patterns = range.cloned().unwrap_or_default().axes(function.op.name, function.signature())?;
        let domain = Self::of_patterns(function.numbering().filling(&patterns), patterns, TILE_INPUTS).directed();
        if range.is_none() {
            return Ok(domain);
        }
        // Shards get equal numbers of tiles, so an empty one must not count.
        let occupied = (0..domain.tiles()).filter(|&tile| domain.count_in(&(tile..tile + 1)) > 0);
        Ok(domain.only(occupied.map(|tile| domain.tile(tile).start / TILE_INPUTS).collect(), TILE_INPUTS))
    }

    /// Keeps only the tiles of a directed set, if it has too many to sweep all.
    fn directed(self) -> Self {
        let numbering = self.numbering;
        match &self.axes[..] {
            _ if numbering.fit.groups.is_some() => self.only((0..self.tiles()).collect(), TILE_INPUTS),
            _ if numbering.signature.is_mixed() || numbering.code_bits() * numbering.signature.arity <= 32 => self,
            [a, b, _] => match self.few_triples() {
                Some(all) => self.only(all, TILE_INPUTS),
                None => {
                    let numbering = numbering.scattered(Some(directed::scatter_for(numbering, a, b)));
                    let listed = Some(directed::triple_tiles(numbering, a, b));
                    Self { numbering, listed, has_own_tiles: true, ..self }
                }
            },
            axes => match self.only(directed::f64_tiles(), TILE_INPUTS) {
                usual if usual.count() >= LEAST_F64_INPUTS.min(count(&axes[0])) => usual,
                _ => Self { has_own_tiles: true, ..self.only(directed::f64_tiles_across(&axes[0]), TILE_INPUTS) },
            },
        }
    }

    /// All that is in range, however much that is. `op` is the name to use in an error.
    pub fn whole(op: &str, numbering: Numbering, range: Option<&InputRange>, tile_inputs: u64) -> Result<Self> {
        let patterns = range.cloned().unwrap_or_default().axes(op, numbering.signature)?;
        Ok(Self::of_patterns(numbering, patterns, tile_inputs))
    }

    fn of_patterns(numbering: Numbering, patterns: Vec<Vec<Range<u64>>>, tile_inputs: u64) -> Self {
        let axis = |(runs, window): (&Vec<Range<u64>>, Window)| {
            runs.iter().map(|run| window.codes_in(run)).filter(|codes| !codes.is_empty()).collect()
        };
        let axes = match numbering.has_sampled_operands() {
            true => patterns.iter().zip(numbering.fit.windows).map(axis).collect(),
            false => patterns.clone(),
        };
        Self { numbering, axes, patterns, tile_inputs, listed: None, has_own_tiles: false }
    }

    /// The domain of just these operands, in one tile.
    pub fn single(numbering: Numbering, operands: &[u64]) -> Self {
        let patterns = operands.iter().map(|&bits| vec![bits..bits.saturating_add(1); 1]).collect();
        let listed = Some(vec![numbering.input(operands) / TILE_INPUTS]);
        Self { listed, ..Self::of_patterns(numbering, patterns, TILE_INPUTS) }
    }

    /// What it has in these tiles of another size.
    pub fn only(&self, tiles: Vec<u64>, tile_inputs: u64) -> Self {
        Self { axes: self.axes.clone(), patterns: self.patterns.clone(), tile_inputs, listed: Some(tiles), ..*self }
    }

    /// Refuses a domain that has no input.
    pub fn not_empty(self) -> Result<Self> {
        if self.count() > 0 {
            return Ok(self);
        }
        let empty = self.patterns.iter().position(Vec::is_empty).unwrap_or(0);
        Err(Error::Usage(format!("the range holds no {} input", self.numbering.signature.format(empty).name)))
    }

    fn few_triples(&self) -> Option<Vec<u64>> {
        let [a_runs, b_runs, _] = &self.axes[..] else { return None };
        let tile = |a, b| self.numbering.input_with_codes(&[a, b, 0]) / self.tile_inputs;
        let rows = a_runs.iter().cloned().flatten();
        let all = rows.flat_map(|a| b_runs.iter().flat_map(move |run| tile(a, run.start)..=tile(a, run.end - 1)));
        // Filling a narrow range of f32 must not make a sweep longer than one that has no range.
        let is_filled = self.numbering.fit != Fit::default();
        let most = if is_filled { directed::TRIPLE_TILES } else { MOST_LISTED_TILES };
        let mut tiles: Vec<u64> = all.take(most + 1).collect();
        let few = tiles.len() <= most;
        tiles.dedup();
        few.then_some(tiles)
    }

    /// Tells apart the directed sets that are fitted to a range. It is `None` for any other domain.
    pub fn set_number(&self) -> Option<u64> {
        let is_fitted = self.has_own_tiles || self.numbering.fit != Fit::default();
        let ends = (0..self.tiles()).map(|index| self.tile(index)).flat_map(|tile| [tile.start, tile.end - 1]);
        let operands = ends.flat_map(|input| self.numbering.operands(input));
        is_fitted.then(|| operands.fold(0, |number, bits| mix(number ^ bits)))
    }

    /// The numbering that suits its range. Use that one for all else of the sweep.
    pub fn numbering(&self) -> Numbering {
        self.numbering
    }

    /// The index of the tile that has this input, if the input is in the domain.
    pub fn tile_of(&self, input: u64) -> Option<u64> {
        let number = input / self.tile_inputs;
        let index = match &self.listed {
            Some(numbers) => numbers.binary_search(&number).ok()? as u64,
            None => number,
        };
        self.contains(&self.numbering.operands(input)).then_some(index)
    }

    /// The runs of codes of an operand.
    pub fn axis(&self, operand: usize) -> &[Range<u64>] {
        &self.axes[operand]
    }

    /// The runs of bit patterns of each operand.
    pub fn patterns(&self) -> &[Vec<Range<u64>>] {
        &self.patterns
    }

    /// How many inputs there are.
    pub fn count(&self) -> u64 {
        self.count_in(&(0..self.tiles()))
    }

    /// How many inputs lie in these tiles. Where inputs are numbered in order, it is worked out apart from
    /// [`Domain::spans`], to check it.
    pub fn count_in(&self, tiles: &Range<u64>) -> u64 {
        let Numbering { signature, fit } = self.numbering;
        let is_in_order = signature.operand.bits < 64 && fit.scatter.is_none() && fit.groups.is_none();
        let between = |inputs: Range<u64>| self.count_below(inputs.end) - self.count_below(inputs.start);
        match self.listed {
            None => between(tiles.start * self.tile_inputs..tiles.end * self.tile_inputs),
            _ if !is_in_order => tiles.clone().map(|tile| count(&self.spans(tile))).sum(),
            _ => tiles.clone().map(|tile| between(self.tile(tile))).sum(),
        }
    }

    fn count_below(&self, input: u64) -> u64 {
        let all = |axes: &[Vec<Range<u64>>]| axes.iter().map(|runs| count(runs)).product::<u64>();
        if input >= self.numbering.inputs() {
            return all(&self.axes);
        }
        let mut below = 0;
        for (i, (runs, bits)) in self.axes.iter().zip(self.numbering.codes(input)).enumerate() {
            below += runs.iter().map(|run| run.end.min(bits).saturating_sub(run.start)).sum::<u64>()
                * all(&self.axes[i + 1..]);
            if !holds(runs, bits) {
                break;
            }
        }
        below
    }

    /// The inputs at these rising positions, where a position counts only the inputs of the domain.
    pub fn inputs_at(&self, positions: impl Iterator<Item = u64>) -> Vec<u64> {
        if self.listed.is_none() {
            // A position is then a number whose digits are positions on the axes. All of fma has too many spans to walk.
            let input = |mut position: u64| {
                let codes = &mut OperandBits::default()[..self.axes.len()];
                for (code, runs) in codes.iter_mut().zip(&self.axes).rev() {
                    *code = nth(runs, position % count(runs))?;
                    position /= count(runs);
                }
                Some(self.numbering.input_with_codes(codes))
            };
            return positions.filter_map(input).collect();
        }
        let mut positions = positions.peekable();
        let mut inputs = Vec::new();
        let mut passed = 0;
        for span in (0..self.tiles()).flat_map(|tile| self.spans(tile)) {
            let end = passed + (span.end - span.start);
            while let Some(position) = positions.next_if(|&position| position < end) {
                inputs.push(span.start + (position - passed));
            }
            passed = end;
        }
        inputs
    }

    /// Whether the operands are in range.
    pub fn contains(&self, operands: &OperandBits) -> bool {
        self.patterns().iter().zip(operands).all(|(runs, &bits)| holds(runs, bits))
    }

    pub fn tiles(&self) -> u64 {
        let all = || self.numbering.inputs().div_ceil(self.tile_inputs);
        self.listed.as_ref().map_or_else(all, |list| list.len() as u64)
    }

    /// A tile's inputs, whether they are in range or not.
    pub fn tile(&self, index: u64) -> Range<u64> {
        let start = self.listed.as_ref().map_or(index, |list| list[index as usize]) * self.tile_inputs;
        start..start.saturating_add(self.tile_inputs).min(self.numbering.inputs())
    }

    /// The runs of consecutive inputs of a tile that are in range.
    pub fn spans(&self, index: u64) -> Vec<Range<u64>> {
        let tile = self.tile(index);
        let (last, fixed) = self.axes.split_last().expect("an op has an operand");
        if let Some(groups) = self.numbering.fit.groups {
            return joined(groups.spans(tile, last));
        }
        let clipped =
            |run: Range<u64>| Some(run.start.max(tile.start)..run.end.min(tile.end)).filter(|run| !run.is_empty());
        if self.numbering.signature.operand.bits == 64 {
            let low = tile.start >> F64_ROTATION;
            let input = |bits: u64| {
                (low << F64_ROTATION).saturating_add(bits.saturating_sub(low).div_ceil(1 << (64 - F64_ROTATION)))
            };
            return joined(last.iter().filter_map(|run| clipped(input(run.start)..input(run.end))));
        }
        let row = self.numbering.codes_per_operand();
        let in_range =
            |&start: &u64| fixed.iter().zip(self.numbering.codes(start)).all(|(runs, bits)| holds(runs, bits));
        let starts = (tile.start / row..tile.end.div_ceil(row)).map(|i| i * row).filter(in_range);
        joined(starts.flat_map(|start| last.iter().filter_map(move |run| clipped(start + run.start..start + run.end))))
    }
}

impl Space for Domain {
    type Call = Block;

    fn tiles(&self) -> u64 {
        self.tiles()
    }

    fn calls(&self, tile: u64, capacity: usize) -> impl Iterator<Item = Block> {
        let inputs = self.spans(tile).into_iter().flat_map(move |span| pieces(span, capacity as u64));
        inputs.map(move |inputs| Block { tile, inputs })
    }

    fn counts_in(&self, tiles: &Range<u64>) -> Vec<u64> {
        vec![self.count_in(tiles)]
    }
}

/// Cuts `span` at the multiples of `len`.
pub fn pieces(span: Range<u64>, len: u64) -> impl Iterator<Item = Range<u64>> {
    (span.start / len..span.end.div_ceil(len))
        .map(move |i| span.start.max(i * len)..span.end.min((i * len).saturating_add(len)))
}

/// Rising runs, with those that touch made one.
fn joined(runs: impl Iterator<Item = Range<u64>>) -> Vec<Range<u64>> {
    let mut out: Vec<Range<u64>> = Vec::new();
    for run in runs {
        match out.last_mut() {
            Some(last) if last.end == run.start => last.end = run.end,
            _ => out.push(run),
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    fn domain(op: &str, range: &str) -> Domain {
        Domain::new(Function::named(op, "f16").unwrap(), Some(&range.parse().unwrap())).unwrap()
    }

    #[test]
    fn ranges_include_both_ends_and_both_zeros() {
        assert_eq!(domain("exp", "-1..1").spans(0), [0..0x3c01, 0x8000..0xbc01]);
        assert_eq!(domain("exp", "0..").count(), 0x7c01 + 1);
        assert_eq!(domain("exp", "0x7c00..").count(), 0x8400);
        assert_eq!(domain("exp", "0x1f79").count(), 1);
        assert_eq!(domain("add", "1 ..= 2").count(), 1025 * 1025);
        assert_eq!(domain("add", "b = 1..2").count(), 65536 * 1025);
    }

    #[test]
    fn positions_give_the_same_inputs_whether_tiles_are_listed_or_not() {
        let listed = domain("add", "a=-1e-6..1e-6,b=-2..1");
        let whole = Domain { listed: None, ..listed.clone() };
        let walked: Vec<u64> = (0..listed.tiles()).flat_map(|tile| listed.spans(tile)).flatten().step_by(997).collect();
        for domain in [listed, whole] {
            assert_eq!(domain.inputs_at((0..domain.count()).step_by(997)), walked);
        }
    }

    #[test]
    fn spans_hold_exactly_the_inputs_in_range() {
        let domain = domain("add", "a=0x0007..0x0021,b=-1e-6..3e-7");
        assert_eq!(domain.tiles(), 3);
        for tile in 0..3 {
            let listed: Vec<u64> = domain.spans(tile).into_iter().flatten().collect();
            let wanted: Vec<u64> =
                domain.tile(tile).filter(|i| domain.contains(&domain.numbering.operands(*i))).collect();
            assert_eq!(listed, wanted);
            assert_eq!(domain.count_in(&(tile..tile + 1)), wanted.len() as u64);
        }
        assert_eq!(domain.count_in(&(0..domain.tiles())), domain.count());
    }

    #[test]
    fn ranges_of_directed_sets_hold_exactly_their_inputs() {
        // From 0 to 3 an f64 touches five tiles for each of the 15 low patterns, and -0 is in one more.
        let cases = [
            ("fma", "f16", "a=0x0007..0x0008,b=0x000e..0x0011,c=-1..1", 4),
            ("convert", "f64", "0..3", 76),
            ("pow", "f32", "a=1.0000001..1.3,b=-0.3..77.7", 308),
            ("fma", "bf16", "a=-3..1e9,b=0.7..1e30,c=1..2", 4096),
            ("fma", "f32", "a=3,b=0x3f7fffff..0x3f800001,c=0.1..", 2),
        ];
        for (op, format, range, tiles) in cases {
            let function = Function::named(op, format).unwrap();
            let domain = Domain::new(function, Some(&range.parse().unwrap())).unwrap();
            assert_eq!(domain.tiles(), tiles);
            let function = domain.numbering();
            for tile in (0..tiles).step_by(1 + tiles as usize / 20) {
                let wanted = domain.tile(tile).filter(|&input| domain.contains(&function.operands(input)));
                assert_eq!(domain.count_in(&(tile..tile + 1)), wanted.clone().count() as u64);
                assert!(domain.spans(tile).into_iter().flatten().eq(wanted));
            }
        }
    }
}
