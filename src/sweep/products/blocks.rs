//! Sums up the verdicts on a large grid, block by block. `kernels/judge/product.cu` has a twin of [`Summary::add`].
//!
//! The rows of a block share a binade, and so do its columns. So the differences of one sort share their bins of the
//! histogram, and are entered together. Only the two worst of each sort may become rows of the report.

use std::ops::Range;

use super::elements::Elements;
use super::screen::{Regime, Screen};
use super::space::Call;
use crate::float::{Bits, Format};
use crate::reference::formula::Factor;
use crate::reference::{Numbering, operand_bits};
use crate::sweep::shaped::worst::Worst;
use crate::sweep::shaped::{Judged, Results};
use crate::sweep::tally::histogram::{BinBatch, Binades};
use crate::sweep::tally::recorder::{Totals, failing_term};
use crate::sweep::{Binade, Class, Distances, PerSubject, Recorder, StepBucket, Waiver, WaiverHits, digest_term};

/// The most rows that a block has, and the most columns.
pub const BLOCK_SIDE: usize = 256;

/// Rows and columns count from the first of the call.
#[derive(Clone, Debug)]
pub struct Block {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    pub unconstrained: u64,
    pub digest: u64,
    pub failing_digest: u64,
    /// Each sort has its own `max_abs`, so that is 0 here.
    pub distances: Distances,
    /// They are in the order of their keys.
    pub sorts: Vec<SortSummary>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SortKey {
    pub class: Class,
    pub steps: StepBucket,
    pub waiver: Option<usize>,
}

/// A block's differences of one sort.
#[derive(Clone, Debug, PartialEq)]
pub struct SortSummary {
    pub key: SortKey,
    pub count: u64,
    /// The least block that holds them. Its rows and columns count from the first of the whole block.
    pub span: [Range<usize>; 2],
    pub max_abs: f64,
    pub most_steps: Ranked,
    pub most_ulp: Ranked,
}

/// The first element that has the greatest of some measure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ranked {
    /// The measure is in its high half. Its low half is the complement of `row * BLOCK_SIDE + column`.
    pub rank: u64,
    pub results: Results,
}

impl Block {
    /// The blocks of a call. None has rows of two `bands`, so they are the same however the tile is cut into calls.
    pub fn all(elements: &Elements, bands: impl Iterator<Item = Range<usize>>) -> Vec<Self> {
        let factors = elements.factors;
        let [left, right] = elements.computation.function.factor_formats();
        let rows = bands.flat_map(|band| runs(left, band, |row| factors.value_of_row(row)));
        let columns = runs(right, 0..factors.columns(), |column| factors.value_of_column(column));
        rows.flat_map(|rows| columns.iter().map(move |own| Self { rows: rows.clone(), columns: own.clone() })).collect()
    }

    pub fn elements(&self) -> u64 {
        (self.rows.len() * self.columns.len()) as u64
    }

    /// Whether it has an element that is blamed for an overrun.
    pub fn is_blamed(&self, elements: &Elements) -> bool {
        let Self { rows, columns } = self;
        elements.is_blamed(rows.start, columns.start) || elements.is_blamed(rows.end - 1, columns.end - 1)
    }
}

/// Cuts some rows or columns into short runs whose values share a binade.
fn runs(format: Format, all: Range<usize>, value_of: impl Fn(usize) -> u64) -> Vec<Range<usize>> {
    let binades: Vec<Binade> = all.clone().map(|index| Binade::of(format, value_of(index))).collect();
    let runs = binades.chunk_by(Binade::eq).flat_map(|run| run.chunks(BLOCK_SIDE));
    runs.scan(all.start, |end, run| Some(std::mem::replace(end, *end + run.len())..*end)).collect()
}

impl Ranked {
    #[inline(always)]
    fn new(measure: u32, [row, column]: [usize; 2], results: Results) -> Self {
        Self { rank: u64::from(measure) << 32 | u64::from(!((row * BLOCK_SIDE + column) as u32)), results }
    }

    /// Its row and its column in its block.
    pub fn place(self) -> [usize; 2] {
        let index = !(self.rank as u32) as usize;
        [index / BLOCK_SIDE, index % BLOCK_SIDE]
    }

    #[inline(always)]
    fn raise_to(&mut self, other: Self) {
        if other.rank > self.rank {
            *self = other;
        }
    }
}

impl SortKey {
    #[inline(always)]
    fn of(elements: &Elements, row: usize, column: usize, Judged { verdict, .. }: Judged) -> Self {
        let covering =
            || Waiver::first_covering(elements.waivers, &elements.reported(row, column), verdict.class, verdict.steps);
        Self {
            class: verdict.class,
            steps: StepBucket::of(verdict.steps),
            waiver: verdict.waived.then(covering).flatten(),
        }
    }
}

/// The blocks of one call.
pub struct Blocks<'a, 'b> {
    pub elements: &'b mut Elements<'a>,
    pub call: &'b Call,
    /// The factor of each row, and then that of each column.
    pub factors: [Vec<Factor>; 2],
    pub screen: Option<Screen>,
}

/// One of a sort's worst elements, judged again.
pub struct Candidate {
    pub row: usize,
    pub column: usize,
    pub judged: Judged,
}

impl<'a, 'b> Blocks<'a, 'b> {
    pub fn new(elements: &'b mut Elements<'a>, call: &'b Call) -> Self {
        let screen = Screen::new(elements.verdicts).filter(|_| elements.computation.function.is_plain());
        Self { factors: elements.first_group(), elements, call, screen }
    }

    /// Judges a block. `results` has whole rows of the call, from the block's first on.
    pub fn summary<Element: Bits>(&mut self, block: &Block, results: PerSubject<&[Element]>) -> Summary {
        let count = self.elements.factors.inner.counts[0];
        let [left, right] = [&self.factors[0][block.rows.clone()], &self.factors[1][block.columns.clone()]];
        let screen = self.screen.filter(|_| !block.is_blamed(self.elements));
        let regime = screen.map_or(Regime::Mixed, |_| Regime::of(self.elements.computation.bound, left, right, count));
        let right: Vec<f64> = right.iter().map(|own| own.value).collect();
        let unwritten = self.elements.verdicts.unwritten.map(Element::truncate);
        let mut summary = Summary::default();
        let mut suspects = [true; BLOCK_SIDE];
        for (row, left) in left.iter().enumerate() {
            let of_row = results.map(|all| &all[row * self.call.columns.len()..][block.columns.clone()]);
            match (regime, screen) {
                (Regime::Open, _) if unwritten.is_none_or(|own| !of_row.subject.contains(&own)) => {
                    summary.unconstrained += right.len() as u64;
                    continue;
                }
                (Regime::Constrained, Some(screen)) if of_row.against.is_none_or(|own| own == of_row.subject) => {
                    if !screen.suspects(left.value * count, &right, of_row.subject, &mut suspects) {
                        continue;
                    }
                }
                _ => suspects.fill(true),
            }
            for column in (0..right.len()).filter(|&column| suspects[column]) {
                let other = of_row.against.map_or(0, |own| own[column].into());
                let results = Results { got: of_row.subject[column].into(), other };
                summary.add(self.elements, self.call, block, [row, column], results);
            }
        }
        summary.sorts.sort_unstable_by_key(|sort| sort.key);
        summary
    }

    /// Counts a block's differences, and lists the worst of them. It is `None` if one of those is not of its sort.
    pub fn record(
        &mut self,
        block: &Block,
        summary: &Summary,
        numbering: Numbering,
        recorder: &mut Recorder,
        candidates: &mut Vec<Candidate>,
    ) -> Option<()> {
        let Summary { unconstrained, digest, failing_digest, distances, ref sorts } = *summary;
        recorder.count_unconstrained(unconstrained);
        recorder.count_inputs(block.elements().checked_sub(unconstrained)?);
        let mut totals = Totals { differing: 0, failing: 0, uneven: 0, digest, failing_digest };
        for SortSummary { key, count, span: [rows, columns], max_abs, most_steps, most_ulp } in sorts {
            let worst = self.candidate(block, *key, *most_steps)?;
            let verdict = worst.judged.verdict;
            candidates.push(worst);
            if most_ulp.place() != most_steps.place() {
                candidates.push(self.candidate(block, *key, *most_ulp)?);
            }
            let [first, last] = [[rows.start, columns.start], [rows.end - 1, columns.end - 1]].map(|[row, column]| {
                let factors = self.elements.factors;
                let row = factors.value_of_row(block.rows.start + row);
                operand_bits(&[row, factors.value_of_column(block.columns.start + column), factors.length() as u64])
            });
            let distances = Distances { max_abs: *max_abs, ..Distances::default() };
            let (class, waived, count) = (verdict.class, verdict.waived, *count);
            let batch = BinBatch { class, waived, count, first, last, max_steps: verdict.steps, distances };
            recorder.record_batch(Binades::of(numbering, &first), batch);
            recorder.count_class(class, waived, count);
            if let Some(index) = key.waiver {
                recorder.record_waiver(index, WaiverHits { count, steps: verdict.steps });
            }
            totals.differing += count;
            totals.failing += if verdict.fails() { count } else { 0 };
        }
        if !sorts.is_empty() {
            recorder.record_distances(distances);
            recorder.record_totals(totals, None);
        }
        Some(())
    }

    fn candidate(&mut self, block: &Block, key: SortKey, ranked: Ranked) -> Option<Candidate> {
        let [row, column] = ranked.place();
        let [row, column] = [block.rows.clone().nth(row)?, block.columns.clone().nth(column)?];
        let judged = self.elements.check(row, column, ranked.results).told()?.judged;
        (SortKey::of(self.elements, row, column, judged) == key).then_some(Candidate { row, column, judged })
    }
}

impl Summary {
    /// Judges the element in this place of a block.
    #[inline(always)]
    fn add(&mut self, elements: &mut Elements, call: &Call, block: &Block, place: [usize; 2], results: Results) {
        let [row, column] = [block.rows.start + place[0], block.columns.start + place[1]];
        let checked = elements.check(row, column, results);
        self.unconstrained += u64::from(checked.is_unconstrained);
        let Some(Worst { judged: judged @ Judged { got, want, verdict }, .. }) = checked.told() else { return };
        let input = call.tile.input_at(call.rows.start + row, column);
        self.digest = self.digest.wrapping_add(digest_term(input, checked.digest));
        self.failing_digest = self.failing_digest.wrapping_add(if verdict.fails() { failing_term(input) } else { 0 });
        let [got, want] = [got, want].map(|bits| elements.verdicts.to.decode(bits));
        let distances = if verdict.class.has_result() { Distances::between(got, want) } else { Distances::default() };
        self.distances.add(Distances { max_abs: 0.0, ..distances });

        let key = SortKey::of(elements, row, column, judged);
        let most_steps = Ranked::new(verdict.steps.max(0) as u32, place, results);
        let most_ulp = Ranked::new((verdict.ulp.to_bits() >> 32) as u32, place, results);
        let span = place.map(|at| at..at + 1);
        let Some(sort) = self.sorts.iter_mut().find(|sort| sort.key == key) else {
            return self.sorts.push(SortSummary {
                key,
                count: 1,
                span,
                max_abs: distances.max_abs,
                most_steps,
                most_ulp,
            });
        };
        sort.count += 1;
        for (own, at) in sort.span.iter_mut().zip(place) {
            *own = own.start.min(at)..own.end.max(at + 1);
        }
        sort.max_abs = sort.max_abs.max(distances.max_abs);
        sort.most_steps.raise_to(most_steps);
        sort.most_ulp.raise_to(most_ulp);
    }
}
