//! Runs a quantiser over its pairs. The sweep of its scales and the sweep of its codes share that one pass.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

use super::Part;
use super::checker::Checker;
use super::judges::Judges;
use super::padding::{Room, Rows};
use super::pairs::Pairs;
use super::pattern::Pattern;
use super::row::Row;
use super::zeros::scales_of_zeros;
use crate::Result;
use crate::backend::{Backend, Lazy, Needs, locked};
use crate::modules::Sweep;
use crate::reference::Function;
use crate::report::{Findings, Label};
use crate::subject::quantiser::{Quantiser, magnitude};
use crate::subject::{Options, Subject};
use crate::sweep::{Domain, Evaluation, Progress, Tally};

/// Each thread holds the results of one call, which take up to 9 MiB.
const MAX_THREADS: usize = 32;

pub struct QuantiseSweep {
    pub label: Label,
    pub part: Part,
    pub pass: Arc<Pass>,
}

pub struct Pass {
    subject: Subject,
    options: Options,
    pairs: Pairs,
    judges: Judges,
    quantiser: Lazy<Box<dyn Quantiser>>,
    /// The last run's tallies, which the other sweep takes if it is asked for the same tiles.
    last: Mutex<Option<Tallies>>,
}

struct Tallies {
    tiles: Range<u64>,
    scales: Tally,
    codes: Tally,
}

impl Pass {
    pub fn new(subject: Subject, options: Options, pairs: Pairs, judges: Judges) -> Self {
        Self { subject, options, pairs, judges, quantiser: Lazy::default(), last: Mutex::default() }
    }

    fn open(&self, backend: &'static Backend) -> Result<Box<dyn Quantiser>> {
        // Results come back as bytes, so the subject's framework or toolkit need not have a type for them.
        let function = Function { to: self.judges.format, ..self.judges.codes.function };
        let opening = self.subject.opening(function, &self.options, backend);
        self.subject.kind.open_quantiser(opening, self.judges.scheme)
    }

    /// What the subject's kind says of its casts to the format of the codes. It is said once, for that sweep.
    fn note(&self, part: Part, backend: &'static Backend) -> Result<Option<String>> {
        let opening = self.subject.opening(self.judges.codes.function, &self.options, backend);
        if part == Part::Codes { self.subject.kind.note(opening) } else { Ok(None) }
    }

    fn quantiser(&self, backend: &'static Backend) -> Result<&dyn Quantiser> {
        Ok(&**self.quantiser.get(|| self.open(backend))?)
    }

    fn calls(&self, quantiser: &dyn Quantiser, pairs: &Pairs, tile: u64) -> Vec<Pattern> {
        Pattern::of_tile(pairs, tile, self.judges.scheme.recipe.block_len(), quantiser.capacity()).collect()
    }

    /// Judges both parts. `progress` is told of the inputs of `part`.
    fn run(&self, quantiser: &dyn Quantiser, tiles: Range<u64>, part: Part, progress: Progress) -> Result<Tallies> {
        let planned = |part| self.pairs.count(part, &self.pairs.greatest);
        let next_tile = AtomicU64::new(tiles.start);
        let failed = AtomicBool::new(false);
        let of_threads = rayon::broadcast(|thread| -> Result<(Tally, Tally)> {
            let mut checker = Checker::new(&self.judges, &self.pairs, planned);
            let claimed =
                std::iter::from_fn(|| (thread.index() < MAX_THREADS).then(|| next_tile.fetch_add(1, Relaxed)));
            for tile in claimed.take_while(|&tile| tile < tiles.end && !failed.load(Relaxed)) {
                self.run_tile(quantiser, &mut checker, tile).inspect_err(|_| failed.store(true, Relaxed))?;
                progress(self.pairs.count(part, self.pairs.rows(tile)));
            }
            Ok((checker.scales.finish(), checker.codes.finish()))
        });
        let (scales, codes): (Vec<_>, Vec<_>) = of_threads.into_iter().collect::<Result<_>>()?;
        let scales = Tally::merged(scales, planned(Part::Scales));
        Ok(Tallies { tiles, scales, codes: Tally::merged(codes, planned(Part::Codes)) })
    }

    fn run_tile(&self, quantiser: &dyn Quantiser, checker: &mut Checker, tile: u64) -> Result<()> {
        let mut room = Room::default();
        for pattern in self.calls(quantiser, &self.pairs, tile) {
            let of_zeros = self.scales_of_zeros(quantiser, &pattern)?;
            checker.enter_call(tile);
            quantiser.quantise(&pattern.blocks, &mut |results| {
                let rows = Rows { judges: &self.judges, pairs: &self.pairs, pattern: &pattern, results };
                for index in 0..pattern.blocks.greatest.len() {
                    checker.check(&pattern, &rows.get(index, &mut room), &of_zeros);
                }
            })?;
        }
        Ok(())
    }

    /// It is empty unless the call has a row of zeros, which can only be its first.
    fn scales_of_zeros(&self, quantiser: &dyn Quantiser, pattern: &Pattern) -> Result<BTreeSet<u8>> {
        match pattern.blocks.greatest[0] {
            zero if magnitude(zero) == 0 => scales_of_zeros(quantiser, self.judges.format, pattern.block_len, zero),
            _ => Ok(BTreeSet::new()),
        }
    }

    /// Judges one input of `pairs`. The subject gets the very call that a sweep of them makes.
    fn evaluate(&self, quantiser: &dyn Quantiser, pairs: &Pairs, part: Part, pair: [u16; 2]) -> Result<Evaluation> {
        let [greatest, element] = pair;
        let tile = pairs.tile_of(greatest).expect("the input is one of the pairs");
        let with_row = |pattern: Pattern| Some((pattern.blocks.greatest.binary_search(&greatest).ok()?, pattern));
        let (index, pattern) =
            self.calls(quantiser, pairs, tile).into_iter().find_map(with_row).expect("a call has it");

        let of_zeros = self.scales_of_zeros(quantiser, &pattern)?;
        let mut checker = Checker::new(&self.judges, pairs, |_| 1);
        checker.enter_call(tile);
        let mut matched = None;
        quantiser.quantise(&pattern.blocks, &mut |results| {
            let mut room = Room::default();
            let rows = Rows { judges: &self.judges, pairs, pattern: &pattern, results };
            let row = rows.get(index, &mut room);
            checker.check(&pattern, &row, &of_zeros);
            matched = Some(self.as_match(&pattern, &row, part, element));
        })?;
        let mismatch = match part {
            Part::Scales => checker.scales.finish().rows.pop(),
            Part::Codes => checker.codes.finish().rows.into_iter().find(|row| row.operands[1] == u64::from(element)),
        };
        let differing = mismatch.map(|row| Evaluation { want: row.want, got: Some(row.got), mismatch: Some(row) });
        Ok(differing.or(matched).expect("the results were read"))
    }

    /// The first result of an input that has left no row. In an open case, it may still differ from the reference's.
    fn as_match(&self, pattern: &Pattern, row: &Row, part: Part, element: u16) -> Evaluation {
        let Judges { scheme, format, .. } = self.judges;
        if part == Part::Scales {
            let want = scheme.scale(format.decode(row.greatest.into()));
            return Evaluation { want, got: Some(row.scales[0].into()), mismatch: None };
        }
        let block_len = pattern.block_len;
        let mut slots = pattern.judged().flat_map(|block| pattern.slots(block));
        let slot = slots.find(|&slot| pattern.blocks.element(row.greatest, slot) == element).expect("the row has it");
        let got = row.codes[slot];
        let want = self.judges.table(row.scales[slot / block_len]).map_or(got, |table| table[usize::from(element)]);
        Evaluation { want: want.into(), got: Some(got.into()), mismatch: None }
    }
}

impl Sweep for QuantiseSweep {
    fn label(&self) -> &Label {
        &self.label
    }

    fn needs(&self) -> Needs {
        self.pass.subject.kind.needs()
    }

    fn prepare(&self, backend: &'static Backend) -> Result<String> {
        Ok(self.pass.quantiser(backend)?.code_hash())
    }

    fn prepare_and_release(&self, backend: &'static Backend) -> Result<String> {
        Ok(self.pass.open(backend)?.code_hash())
    }

    fn run(&self, backend: &'static Backend, tiles: Range<u64>, progress: Progress) -> Result<Findings> {
        let pass = &self.pass;
        let mut last = locked(&pass.last);
        let tallies = match last.take().filter(|last| last.tiles == tiles) {
            Some(tallies) => tallies,
            None => pass.run(pass.quantiser(backend)?, tiles, self.part, progress)?,
        };
        let Tallies { scales, codes, .. } = last.insert(tallies);
        let tally = if self.part == Part::Scales { scales } else { codes }.clone();
        Ok(Findings { note: pass.note(self.part, backend)?.unwrap_or_default(), ..tally.into() })
    }

    fn shares_previous_run(&self) -> bool {
        self.part == Part::Codes
    }

    /// One operand asks for a scale and two for a code, whichever of the two sweeps this is. An input that is out of
    /// range is run alone.
    fn evaluate(&self, backend: &'static Backend, operands: &[u64]) -> Result<Evaluation> {
        let Pass { pairs, judges, .. } = &*self.pass;
        let part = Part::of(judges.format, operands)?;
        let pair = [operands[0], operands[operands.len() - 1]];
        let [greatest, element] = pair.map(|bits| bits as u16);
        let is_in_range = pairs.tile_of(greatest).is_some() && (part == Part::Scales || pairs.has_element(element));
        let alone = Pairs::of(&Domain::single(judges.codes.function, &pair));
        let pairs = if is_in_range { pairs } else { &alone };
        self.pass.evaluate(self.pass.quantiser(backend)?, pairs, part, [greatest, element])
    }

    fn opens_gpu(&self, backend: &'static Backend) -> bool {
        self.pass.options.python.is_on_gpu(backend.cuda.ordinal())
    }

    fn linkages(&self) -> Vec<String> {
        self.pass.subject.linkage(&self.pass.options).into_iter().collect()
    }
}
