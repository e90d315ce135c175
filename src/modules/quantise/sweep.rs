//! Runs a quantiser over its pairs. The sweep of its scales and the sweep of its codes share that one pass.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::Part;
use super::judges::Judges;
use super::oracle::QuantiserOracle;
use super::pairs::Pairs;
use super::pattern::Pattern;
use super::recipe::{Recipe, SATURATING, Scheme};
use super::row::Row;
use crate::Result;
use crate::backend::{Backend, Lazy, Needs, locked};
use crate::modules::Sweep;
use crate::reference::{Function, Op};
use crate::report::{Findings, Label};
use crate::subject::blocks::{BlockFunction, BlockSubject, MistakenLength, Output};
use crate::subject::{Options, Subject};
use crate::sweep::{Capacity, Domain, Evaluation, Oracle, Progress, Space, Tally, drive};

/// Each thread holds the results of one call, which take up to 9 MiB.
const MAX_THREADS: usize = 32;

/// A quantiser for MX may be swept as one for NVFP4 by mistake, and the other way round.
const AS_NVFP4: MistakenLength = MistakenLength { block_len: 16, hint: "nvfp4's, so try --op nvfp4" };
const AS_MX: MistakenLength = MistakenLength { block_len: 32, hint: "MX's, so try an --op such as mx_floor" };

fn mistaken_length(scheme: Scheme) -> Option<MistakenLength> {
    match scheme.recipe {
        recipe if scheme.block_len != recipe.block_len() => None,
        Recipe::Absmax => None,
        Recipe::Nvfp4 => Some(AS_MX),
        _ => Some(AS_NVFP4),
    }
}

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
    quantiser: Lazy<Box<dyn BlockSubject>>,
    /// The last run's tallies, which the other sweep takes if it is asked for the same tiles.
    last: Mutex<Option<Tallies>>,
}

struct Tallies {
    tiles: Range<u64>,
    /// There is one for each [`Part`].
    of_parts: Vec<Tally>,
}

impl Pass {
    pub fn new(subject: Subject, options: Options, pairs: Pairs, judges: Judges) -> Self {
        Self { subject, options, pairs, judges, quantiser: Lazy::default(), last: Mutex::default() }
    }

    fn open(&self, backend: &'static Backend) -> Result<Box<dyn BlockSubject>> {
        let Judges { scheme, format, .. } = self.judges;
        let function = BlockFunction {
            name: scheme.recipe.to_string(),
            format,
            block_len: scheme.block_len,
            per_block: Some(Output { plural: "scales", array: "scales", format: scheme.recipe.scale_format() }),
            per_element: Some(Output { plural: "codes", array: "out", format: scheme.element }),
            mistaken: mistaken_length(scheme),
        };
        self.subject.kind.open_blocks(self.subject.opening(&function, &self.options, backend))
    }

    /// What the subject's kind says of its casts to the format of the codes. It is said once, for that sweep.
    fn note(&self, part: Part, backend: &'static Backend) -> Result<Option<String>> {
        let convert = Function::new(Op::named("convert")?, self.judges.format);
        let cast = Function { to: self.judges.scheme.element, rounding: SATURATING, ..convert };
        let opening = self.subject.opening(cast, &self.options, backend);
        if part == Part::Codes { self.subject.kind.note(opening) } else { Ok(None) }
    }

    fn quantiser(&self, backend: &'static Backend) -> Result<&dyn BlockSubject> {
        Ok(&**self.quantiser.get(|| self.open(backend))?)
    }

    /// Judges both parts. `progress` is told of the inputs of the codes.
    fn run(&self, quantiser: &dyn BlockSubject, tiles: Range<u64>, progress: Progress) -> Result<Tallies> {
        let capacity = Capacity { threads: MAX_THREADS, elements: quantiser.capacity() };
        let oracle = |planned: &[u64]| QuantiserOracle::new(quantiser, &self.judges, &self.pairs, planned);
        Ok(Tallies { of_parts: drive(&self.pairs, tiles.clone(), capacity, oracle, progress)?, tiles })
    }

    /// Judges one input of `pairs`. The subject gets the very call that a sweep of them makes.
    fn evaluate(&self, quantiser: &dyn BlockSubject, pairs: &Pairs, part: Part, pair: [u16; 2]) -> Result<Evaluation> {
        let [greatest, element] = pair;
        let tile = pairs.tile_of(greatest).expect("the input is one of the pairs");
        let with_row = |pattern: Pattern| Some((pattern.blocks.greatest.binary_search(&greatest).ok()?, pattern));
        let (index, pattern) = pairs.calls(tile, quantiser.capacity()).find_map(with_row).expect("a call has it");

        let mut oracle = QuantiserOracle::new(quantiser, &self.judges, pairs, &[1, 1]);
        let mut matched = None;
        oracle.judge_rows(&pattern, index..index + 1, |row| {
            matched = Some(self.as_match(&pattern, row, part, element))
        })?;
        let mut rows = oracle.finish().remove(part as usize).rows.into_iter();
        let mismatch = rows.find(|row| part == Part::Scales || row.operands[1] == u64::from(element));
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
        let scaling = self.judges.scaling(row.greatest, row.scales[slot / block_len]);
        let want = self.judges.want(element, scaling).unwrap_or(got);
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
        let all_codes = pass.pairs.count(Part::Codes, &pass.pairs.greatest);
        let own_progress = |codes| progress(codes * self.label.planned / all_codes);
        let tallies = match last.take().filter(|last| last.tiles == tiles) {
            Some(tallies) => tallies,
            None => pass.run(pass.quantiser(backend)?, tiles, &own_progress)?,
        };
        let tally = last.insert(tallies).of_parts[self.part as usize].clone();
        let findings = Findings { note: pass.note(self.part, backend)?.unwrap_or_default(), ..tally.into() };
        Ok(findings.with_versions(pass.quantiser(backend)?.versions()))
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
        let alone = Pairs::of(judges.scheme, &Domain::single(judges.codes.numbering, &pair));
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
