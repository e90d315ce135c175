//! A product with its inputs and its rule.

use std::ops::Range;

use super::elements::Elements;
use super::factors::{Factors, Inner};
use super::oracle::{ProductOracle, Slot};
use super::remote::RemoteJudge;
use super::space::{Call, ProductSpace};
use super::{accumulation, diagnosis};
use crate::float::F64;
use crate::reference::{ComputeType, Numbering, ProductFunction, ShapedFunction, Variable};
use crate::sweep::shaped::{
    CAPACITY, Coverage, Explained, RowInput, Setup, ShapedArrays, ShapedCheck, ShapedSubject, Subjects, Trial,
    Verdicts, describe_runs, rule_for,
};
use crate::sweep::{Capacity, Evaluation, PerSubject, Progress, Recorder, Rule, Tally, drive};
use crate::{Error, Result};

pub struct ProductCheck {
    pub function: ProductFunction,
    pub verdicts: Verdicts,
    pub(super) space: ProductSpace,
    pub(super) reported: Numbering,
}

/// One element, and the operands of a call that has it.
struct Found {
    factors: Factors,
    row: usize,
    column: usize,
    detail: String,
}

impl ProductCheck {
    pub fn new(setup: &Setup) -> Result<Self> {
        let function = ProductFunction::new(&setup.definition)?;
        let [left, right] = function.factor_formats();
        let rule = rule_for(function.shaped.signature, left, setup.rule, setup.steps);
        let values = [Variable { name: "a", format: left }, Variable { name: "b", format: right }];
        Ok(Self {
            verdicts: Verdicts::new(&function.shaped, rule),
            space: ProductSpace::new(&function, setup)?,
            reported: function.shaped.reported(values)?,
            function,
        })
    }

    /// How many elements a [`RemoteJudge`] would take. It takes those of the large grids of a plain product.
    pub fn remote_inputs(&self) -> u64 {
        let tiles = self.space.all_tiles().iter().filter(|tile| tile.has_blocks());
        let is_served = self.function.is_plain() && !self.verdicts.rule.against_subject;
        tiles.filter(|_| is_served).map(|tile| (tile.rows * tile.columns) as u64).sum()
    }

    /// As [`ShapedCheck::run`]. A remote judge gets whole tiles, and the host bands of them.
    pub fn run_with(
        &self,
        trial: Trial,
        remote: Option<&dyn RemoteJudge>,
        tiles: Range<u64>,
        progress: Progress,
    ) -> Result<Tally> {
        let capacity = if remote.is_some() { CAPACITY } else { Capacity { elements: 0, ..CAPACITY } };
        let oracle =
            |planned: &[u64]| ProductOracle { check: self, trial, remote, recorder: Recorder::new(planned[0]) };
        Ok(drive(&self.space, tiles, capacity, oracle, progress)?.remove(0))
    }

    pub(super) fn called(
        &self,
        subjects: Subjects,
        factors: Factors,
        spare: Option<PerSubject<ShapedArrays>>,
    ) -> Result<Slot> {
        let shape = factors.shape(&self.function);
        let arrays = subjects.called(self.function.shaped.signature, spare, &shape, |own| factors.write(own))?;
        Ok(Slot { factors, arrays })
    }

    /// The same rule, with another compute type.
    pub(super) fn verdicts_in(&self, compute_type: ComputeType) -> Verdicts {
        self.verdicts.with(Rule { compute_type: Some(compute_type), ..self.verdicts.rule })
    }

    /// Unless terms cancel to far below the precision of f64, it is correctly rounded.
    fn exact(&self, &Found { ref factors, row, column, .. }: &Found) -> u64 {
        let rule = Rule { compute_type: Some(ComputeType::Format(F64)), ..Rule::default() };
        let mut elements = Elements::new(&self.function, self.verdicts.with(rule), factors);
        let value = elements.sums(row, column).value;
        match self.function.is_plain() {
            true => self.verdicts.rounded(value),
            false => self.verdicts.typical(elements.allowed(row, column).possible),
        }
    }

    fn find(&self, input: &RowInput) -> Result<Found> {
        let number = match input {
            &RowInput::Numbered(number) => number,
            RowInput::Given(arrays) => {
                return Ok(Found { factors: self.given(arrays)?, row: 0, column: 0, detail: String::new() });
            }
        };
        let tile = *self.space.tile_of(number).ok_or_else(|| RowInput::unknown(number))?;
        let element = tile.element(number);
        let rows = self.space.bands(&tile).find(|band| band.contains(&element.rows.start)).unwrap_or_default();
        let (row, column) = (element.rows.start - rows.start, element.columns.start);
        let call = Call { tile, rows, columns: 0..tile.columns };
        Ok(Found {
            factors: self.space.patterns.factors(&call, tile.inner()),
            row,
            column,
            detail: call.detail(row, column),
        })
    }

    /// The least product all of whose elements have this row, this column and these further operands.
    fn given(&self, arrays: &[Vec<u64>]) -> Result<Factors> {
        let signature = self.function.shaped.signature;
        let length = arrays.iter().take(2).map(Vec::len).max().unwrap_or(0);
        let fits = |(place, own): (usize, &Vec<u64>)| own.len() == 1 || place < 2 && own.len() == length;
        if arrays.len() != signature.arity as usize || !arrays.iter().enumerate().all(fits) {
            let [left, right] = [0, 1].map(|place| signature.name(place));
            return Err(Error::Usage(format!(
                "{} takes a row of {left} and a column of {right}, of one length, and a value of each other operand; \
                 write each as one word, such as 1,2.5,0*14, where v*n is n copies of v",
                self.function.shaped
            )));
        }
        let side = self.space.multiple_of;
        let pair_at = |place: usize| {
            [&arrays[0], &arrays[1]].map(|own| if place < length { own[place.min(own.len() - 1)] } else { 0 })
        };
        // Zeros fill the inner dimension up to its multiple.
        let length = length.next_multiple_of(side);
        let mut pairs: Vec<[u64; 2]> = (0..length).map(pair_at).collect();
        pairs.sort_unstable();
        pairs.dedup();
        let group_of = (0..length).map(|place| pairs.partition_point(|&own| own < pair_at(place)) as u32).collect();
        let [left, right] =
            [0, 1].map(|operand| pairs.iter().map(|pair| pair[operand]).collect::<Vec<_>>().repeat(side));
        let further = arrays[ProductFunction::FIRST_FURTHER..].iter().map(|own| own.repeat(side * side)).collect();
        let factors =
            Factors { inner: Inner::new(group_of, pairs.len()), left, right, spikes: vec![None; side], further };
        factors.shape(&self.function).check_fits(signature).map(|()| factors)
    }
}

impl ShapedCheck for ProductCheck {
    fn function(&self) -> &ShapedFunction {
        &self.function.shaped
    }

    fn rule(&self) -> Rule {
        self.verdicts.rule
    }

    fn coverage(&self) -> Coverage {
        Coverage::new(&self.space, ProductSpace::INPUT_SET, self.reported, self.space.describe())
    }

    fn run(&self, trial: Trial, tiles: Range<u64>, progress: Progress) -> Result<Tally> {
        self.run_with(trial, None, tiles, progress)
    }

    fn evaluate(&self, Trial { subjects, waivers }: Trial, input: &RowInput) -> Result<Evaluation> {
        let found = self.find(input)?;
        let exact = self.exact(&found);
        let Found { factors, row, column, detail } = found;
        let slot = self.called(subjects, factors, None)?;
        let results = slot.results(self.function.shaped.result_array(), row, column);
        let mut elements = Elements::new(&self.function, self.verdicts, &slot.factors);
        elements.waivers = waivers;
        elements.overrun = slot.arrays.subject.overrun();
        let worst = elements.check(row, column, results).worst;
        let mismatch = worst.map(|worst| worst.judged.row(0, elements.reported(row, column), detail));
        Ok(Evaluation::of(mismatch, results.got, if subjects.against.is_some() { results.other } else { exact }))
    }

    fn explain(&self, input: &RowInput) -> Result<Explained> {
        let found = self.find(input)?;
        let Found { ref factors, row, column, .. } = found;
        let signature = self.function.shaped.signature;
        let operand = |place: usize| {
            let format = signature.format(place);
            let runs = |all: &mut dyn Iterator<Item = u64>| {
                describe_runs(&all.map(|bits| format.decimal(bits)).collect::<Vec<_>>())
            };
            let value = match place {
                0 => runs(&mut factors.row(row)),
                1 => runs(&mut factors.column(column)),
                _ => format.decimal(factors.further_at(row, column)[place]),
            };
            format!("{} = {value}", signature.name(place))
        };
        let allowed = Elements::new(&self.function, self.verdicts, factors).allowed(row, column);
        Ok(Explained {
            operands: signature.places().map(operand).collect::<Vec<_>>().join(", "),
            allowed: format!("it could give {}", self.verdicts.describe(allowed)),
            exact: self.exact(&found),
        })
    }

    fn measure_accumulation(&self, subject: &dyn ShapedSubject) -> Result<String> {
        accumulation::measure(self, subject)
    }

    fn diagnose(&self, tally: &Tally, accumulation: &str) -> String {
        diagnosis::diagnose(self, tally, accumulation)
    }

    fn as_product(&self) -> Option<&ProductCheck> {
        Some(self)
    }
}
