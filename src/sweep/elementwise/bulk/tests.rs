//! Holds the checker's tally equal to the one that the judge gives when it sees every input alone.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::Result;
use crate::float::{Bits, Direction, Format, Rounding};
use crate::hash::mix;
use crate::reference::simd::LANES;
use crate::reference::{CATALOGUE, Cell, Function, Leeway, Level, Op, Width, poison};
use crate::sweep::elementwise::checker::Checker;
use crate::sweep::elementwise::placements::{Placed, Places};
use crate::sweep::{
    Answer, Class, Direct, Domain, Engine, Judge, LayoutResults, Oracle, PerSubject, Placement, Quota, Recorder, Rule,
    Slot, Source, Tally, Waiver,
};

const CASES: u64 = 1000;
/// The seeds from this on give formulas and gradients.
const FIRST_FORMULA: u64 = CASES + CASES / 2;
const FORMULA_CASES: u64 = 100;
/// The seeds from this on give rules that have a compute type.
const FIRST_COMPUTED: u64 = FIRST_FORMULA + FORMULA_CASES;
const COMPUTED_CASES: u64 = 200;
const PLANNED: u64 = 1 << 32;

struct Random(u64);

impl Random {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = mix(self.0.wrapping_add(0x9e37_79b9_7f4a_7c15));
        self.0 % limit
    }

    fn one_in(&mut self, odds: u64) -> bool {
        self.below(odds) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }

    /// A pattern that is often at or beside an edge of the format.
    fn pattern(&mut self, format: Format) -> u64 {
        let any = self.below(format.patterns());
        if !format.is_float() {
            return self.pick(&[0, format.sign_bit(), format.patterns() - 1, any]);
        }
        let normal = 1 << format.mantissa_bits();
        let edges = [0, 1, any % normal, normal, format.max_finite(), format.infinity(), format.infinity() + 1];
        let values = [1.0, 0.5, 3.0, 448.0, 65504.0, 6.1e-5, 6e-8].map(|value| format.round(value));
        let choices = [self.pick(&edges), self.pick(&values), any];
        format.magnitude(self.pick(&choices)) | (self.below(2) * format.sign_bit())
    }

    fn function(&mut self) -> Function {
        let named = |op, format| Function::named(op, format).unwrap();
        if self.one_in(4) {
            let from = self.pick(&["f32", "f32", "f64", "i32", "f16", "bf16"]);
            let to = match from {
                "f16" | "bf16" => self.pick(&["f32", "i32", "u32", "i16"]),
                _ => self.pick(&["f16", "bf16", "e4m3", "e5m2"]),
            };
            let direction = self.pick(&[Direction::Nearest, Direction::Nearest, Direction::Zero, Direction::Up]);
            let rounding = Rounding { direction, saturate: self.one_in(3) };
            return Function { to: Format::named(to).unwrap(), rounding, ..named("convert", from) };
        }
        if self.one_in(4) {
            let ops = ["exp", "log", "sin", "silu", "relu", "isnan", "mul", "hypot", "fmin", "lt", "fma"];
            return named(self.pick(&ops), "f32");
        }
        let ops = ["add", "sub", "mul", "div", "pow", "hypot", "fmin", "copysign", "lt", "fma", "log", "relu"];
        named(self.pick(&ops), self.pick(&["f16", "f16", "bf16", "bf16", "e4m3", "e5m2"]))
    }

    /// A function of a format that lacks a sign, a -0 or a NaN.
    fn function_of_odd_format(&mut self) -> Function {
        if self.one_in(4) {
            let op = self.pick(&["add", "mul", "div", "pow", "fmin", "copysign", "fma", "log", "relu"]);
            let rounding = Rounding { saturate: self.one_in(2), ..Rounding::default() };
            return Function { rounding, ..Function::named(op, self.pick(&["e4m3fnuz", "e5m2fnuz"])).unwrap() };
        }
        let from = self.pick(&["f32", "f32", "f64", "i32", "f16", "bf16", "e8m0", "e3m2", "e5m2fnuz"]);
        let to = Format::named(self.pick(&["e8m0", "e8m0", "e2m1", "e2m3", "e4m3fnuz"])).unwrap();
        let direction = self.pick(&[Direction::Nearest, Direction::Nearest, Direction::Zero, Direction::Up]);
        let rounding = Rounding { direction, saturate: self.one_in(3) };
        Function { to, rounding, ..Function::named("convert", from).unwrap() }
    }

    fn formula(&mut self) -> Function {
        let op = Op::defined(Op::UNNAMED, self.pick(&["relu(a) * b", "maximum(a, b)", "a / abs(b)", "sqrt(a) + b"]));
        let op = if self.one_in(4) { op } else { op.and_then(|op| op.gradient(self.below(2) as usize)) };
        Function::new(op.unwrap(), Format::named(self.pick(&["f16", "bf16", "e5m2", "f32"])).unwrap())
    }

    /// A function whose terms cancel, overflow or underflow.
    fn computed(&mut self) -> Function {
        let texts = ["0.9 * a + 0.1 * b", "a * b - c * c", "a * b / (a + 1)", "sqrt(a - 0.1 * b)", "(1 + x) - 1"];
        let op = match self.one_in(4) {
            true => Op::named(self.pick(&["silu", "fma", "hypot", "div", "fmin", "sinc"])),
            false => Op::defined(Op::UNNAMED, self.pick(&texts)),
        };
        let format = Format::named(self.pick(&["f16", "bf16", "bf16", "e5m2", "e4m3", "e4m3fnuz", "f32"]));
        let function = Function::new(op.unwrap(), format.unwrap());
        Function {
            rounding: Rounding { saturate: function.format.bits < 16 && self.one_in(2), ..function.rounding },
            ..function
        }
    }

    fn rule(&mut self, has_against: bool) -> Rule {
        let max_ulp = self.one_in(3).then(|| self.pick(&[0.5, 0.75, 1.0, 1.6, 2.0, 3.5, 1000.0]));
        Rule {
            tolerance: if max_ulp.is_some() { 0 } else { self.pick(&[0, 1, 1, 3, 500]) },
            max_ulp,
            atol: self.one_in(5).then(|| self.pick(&[0.0, 1e-7, 0.5])),
            rtol: self.one_in(5).then(|| self.pick(&[0.001953125, 0.25, 2.0])),
            compute_type: None,
            random_bits: None,
            zero_any: self.one_in(3),
            nan_bits: has_against && self.one_in(2),
            ftz: self.one_in(2),
            against_subject: has_against && !self.one_in(5),
        }
    }

    /// Rising runs of inputs, each of which lies in one row.
    fn spans(&mut self, function: Function) -> Vec<Range<u64>> {
        let row = function.format.patterns().min(1024);
        let starts: BTreeSet<u64> = (0..6)
            .map(|_| {
                let operands: Vec<u64> = (0..function.op.arity()).map(|_| self.pattern(function.format)).collect();
                function.numbering().input(&operands).min(u64::MAX - 2 * row) / row * row
            })
            .collect();
        let trimmed = |start: u64| match self.one_in(3) {
            true => start + self.below(row / 2)..start + row - self.below(row / 2),
            false => start..start + row,
        };
        starts.into_iter().map(trimmed).collect()
    }

    /// A waiver whose range has an end inside one of `spans`.
    fn waiver(&mut self, function: Function, index: usize, spans: &[Range<u64>]) -> Waiver {
        let span = &spans[self.below(spans.len() as u64) as usize];
        let operand = self.below(function.op.arity().into()) as usize;
        let end = function.format.hex(function.operands(span.start + self.below(span.end - span.start))[operand]);
        let name = ["a", "b", "c"][operand];
        let range = if self.one_in(2) { format!("{name}={end}..") } else { format!("{name}=0x0..{end}") };
        let range = (!self.one_in(4)).then(|| range.parse().unwrap());
        Waiver {
            index,
            inputs: Domain::whole(function.op.name, function.numbering(), range.as_ref(), 1 << 20).unwrap(),
            class: self.pick(&[
                Class::Ulp,
                Class::Ulp,
                Class::Flush,
                Class::Sign,
                Class::Value,
                Class::Inf,
                Class::Nan,
            ]),
            max_steps: self.one_in(2).then(|| self.pick(&[0, 2, 20_000, u64::MAX])),
        }
    }

    /// A result with one of the faults that subjects have.
    fn faulty(&mut self, function: Function, input: u64, fault: u64) -> u64 {
        let Function { format, to, .. } = function;
        let operands = function.operands(input);
        let right = function.exact(operands).unwrap();
        let bits = match fault {
            0 => right,
            1 => right & !1,
            2 => right.wrapping_add(self.below(7)).wrapping_sub(3),
            3 => right ^ to.sign_bit(),
            4 if function.has_open_cases() => self.pick(&[to.nan(), to.max_finite(), to.sign_bit(), 0]),
            4 => right & to.sign_bit(),
            5 => to.flushed(right),
            6 => {
                let read = operands.map(|bits| if self.one_in(4) { bits } else { format.flushed(bits) });
                function.exact(read).unwrap() ^ u64::from(self.one_in(8))
            }
            7 => function.exact(function.operands(input ^ 1)).unwrap(),
            8 => right.wrapping_add(input % 1024),
            9 => self.pattern(to),
            10 if self.one_in(50) => return (poison(to) >> (32 - 8 * function.width().bytes())).into(),
            10 if self.one_in(50) => return right | 0x100,
            10 => right ^ 2,
            _ => {
                let fault = self.below(FAULTS);
                self.faulty(function, input, fault)
            }
        };
        bits % to.patterns()
    }

    /// Each plane's results for each span.
    fn recorded(&mut self, function: Function, spans: &[Range<u64>], planes: usize) -> Recorded {
        let usual = self.below(FAULTS);
        let block = |span: &Range<u64>| {
            let mut cells = Vec::new();
            for plane in 0..planes {
                let fault = if self.one_in(2) { usual } else { self.below(FAULTS) };
                for (at, input) in span.clone().enumerate() {
                    let is_copied = plane > 0 && self.one_in(3);
                    cells.push(if is_copied { cells[at] } else { self.faulty(function, input, fault) });
                }
            }
            Block { inputs: span.clone(), cells }
        };
        Recorded { width: function.width(), planes, blocks: spans.iter().map(block).collect() }
    }
}

const FAULTS: u64 = 12;

struct Block {
    inputs: Range<u64>,
    /// All of the first plane's results come first.
    cells: Vec<u64>,
}

impl Block {
    fn results(&self, input: u64) -> impl Iterator<Item = u64> {
        let len = self.inputs.end - self.inputs.start;
        self.cells.iter().copied().skip((input - self.inputs.start) as usize).step_by(len as usize)
    }
}

struct Recorded {
    width: Width,
    planes: usize,
    blocks: Vec<Block>,
}

impl Recorded {
    fn slot_of<C: Bits>(&self) -> Box<dyn Slot + '_> {
        Direct::slot(self.planes, |first, out: &mut [C]| {
            let block = self.blocks.iter().find(|block| block.inputs.start == first).unwrap();
            out.iter_mut().zip(&block.cells).for_each(|(out, &bits)| *out = C::truncate(bits));
            Ok(())
        })
    }
}

impl Source for Recorded {
    fn code_hash(&self) -> String {
        String::new()
    }

    fn block_len(&self) -> usize {
        usize::MAX
    }

    fn placements(&self) -> Vec<String> {
        (0..self.planes).map(|plane| format!("lane {plane}")).collect()
    }

    fn slot(&self, _: &Domain) -> Result<Box<dyn Slot + '_>> {
        Ok(if self.width == Width::U16 { self.slot_of::<u16>() } else { self.slot_of::<u32>() })
    }
}

struct Case {
    judge: Judge,
    sides: PerSubject<Recorded>,
    layouts: PerSubject<LayoutResults>,
    /// It is small, so that a few thousand inputs meet the thresholds.
    quota: Quota,
}

impl Case {
    fn seeded(seed: u64) -> Self {
        let mut random = Random(seed);
        let function = match seed {
            ..CASES => random.function(),
            CASES..FIRST_FORMULA => random.function_of_odd_format(),
            FIRST_FORMULA..FIRST_COMPUTED => random.formula(),
            _ => random.computed(),
        };
        let spans = random.spans(function);
        let has_against = random.one_in(4) && seed < FIRST_COMPUTED;
        let waivers = (0..random.pick(&[0, 0, 1, 4])).map(|index| random.waiver(function, index, &spans)).collect();
        let mut rule = random.rule(has_against);
        if function.op.differentiated_by().is_some() {
            rule = Rule { zero_any: true, against_subject: has_against, ..rule };
        }
        if seed >= FIRST_COMPUTED {
            rule.compute_type = Some(random.pick(&["f32", "f16", "bf16", "4"]).parse().unwrap());
        }
        let judge = Judge { function, rule, waivers };
        let [planes, against_planes] = [random.pick(&[1, 1, 1, 2, 2, 2, 3]), random.pick(&[1, 1, 1, 2])];
        let subject = random.recorded(function, &spans, planes);
        let against = has_against.then(|| random.recorded(function, &spans, against_planes));

        // Another layout gives the first plane's result for half of its inputs.
        let mut inputs = Vec::new();
        let mut answers = Vec::new();
        for block in &subject.blocks {
            for (input, &bits) in block.inputs.clone().zip(&block.cells).step_by(331) {
                inputs.push(input);
                answers.push(Some(Answer::Written((bits ^ random.below(2)) as u32)));
            }
        }
        let layouts = LayoutResults {
            inputs,
            placements: vec![Placement { name: "tail".into(), answers, shuffled: false, is_selected: false }],
        };
        let layouts = PerSubject { subject: layouts, against: has_against.then(LayoutResults::default) };
        let quota = Quota { worst: random.pick(&[1, 8, 100]), sampled: random.pick(&[1, 16]) };
        Self { judge, sides: PerSubject { subject, against }, layouts, quota }
    }

    fn by_the_judge(&self) -> Tally {
        let function = self.judge.function;
        let layouts = &self.layouts.subject;
        let places = Places::new(self.sides.subject.placements(), layouts);
        let mut recorder = Recorder::with_quota(PLANNED, self.quota);
        for (index, block) in self.sides.subject.blocks.iter().enumerate() {
            recorder.enter_tile(block.inputs.clone());
            for input in block.inputs.clone() {
                let own = block.results(input).map(|bits| Answer::Written(bits as u32));
                let more = layouts.inputs.binary_search(&input).ok().and_then(|at| layouts.placements[0].answers[at]);
                let answers: Vec<_> =
                    own.chain(more).zip(0..).map(|(answer, place)| Placed { place, answer }).collect();
                let mut wants = match &self.sides.against {
                    Some(against) => against.blocks[index].results(input).collect(),
                    None => vec![function.exact(function.operands(input)).unwrap()],
                };
                wants.dedup();
                places.judge(&self.judge, &mut recorder, input, &answers, &wants);
                let operands = function.operands(input);
                let is_unconstrained = match self.judge.computation() {
                    Some(computation) => computation.is_unconstrained(computation.possible(&operands)),
                    None => self.sides.against.is_none() && function.leeway(&operands) == Some(Leeway::Any),
                };
                recorder.count_unconstrained(is_unconstrained.into());
                recorder.count_inputs((!is_unconstrained).into());
            }
        }
        recorder.finish()
    }

    fn by_the_checker<C: Cell>(&self, level: Level) -> Tally {
        let domain =
            Domain::whole(self.judge.function.op.name, self.judge.function.numbering(), None, 1 << 20).unwrap();
        let sources = self.sides.map(|side| side as &dyn Source);
        let engine = Engine { judge: &self.judge, domain: &domain, sources };
        let mut checker = Checker::<C>::new(engine, &self.layouts, Recorder::with_quota(PLANNED, self.quota), level);
        let mut slots = sources.try_map(|source| source.slot(&domain)).unwrap();
        for Block { inputs, .. } in &self.sides.subject.blocks {
            slots.start(inputs, checker.fill).unwrap();
            checker.recorder.enter_tile(inputs.clone());
            checker.block(&mut slots, inputs, inputs.clone()).unwrap();
        }
        checker.finish().remove(0)
    }
}

#[test]
fn the_vector_path_gives_the_judges_tally() {
    let mut seen = BTreeSet::new();
    for seed in 0..FIRST_COMPUTED + COMPUTED_CASES {
        let case = Case::seeded(seed);
        let Judge { function, rule, .. } = case.judge;
        let plain = case.by_the_judge();
        seen.extend(plain.rows.iter().map(|row| (row.verdict.class, row.verdict.waived, row.uneven)));
        for level in Level::available() {
            let fast = match function.width() {
                Width::U16 => case.by_the_checker::<u16>(level),
                Width::U32 => case.by_the_checker::<u32>(level),
            };
            let context = format!("seed {seed}, {function}, {}, {rule:?}", level.name());
            assert_eq!(fast.counts, plain.counts, "{context}");
            assert_eq!(fast.tiles, plain.tiles, "{context}");
            fast.rows.iter().zip(&plain.rows).for_each(|(fast, plain)| assert_eq!(fast, plain, "{context}"));
            assert!(fast == plain, "{context}");
        }
    }
    // Seven classes have a result, and six of them can be waived. Each was met with even and uneven planes.
    assert_eq!(seen.len(), (7 + 6) * 2);
}

#[test]
fn true_values_in_vectors_are_the_plain_ones() {
    let mut random = Random(0);
    for turn in 0..3000 {
        let function = if turn < 2000 { random.function() } else { random.function_of_odd_format() };
        let first = random.spans(function)[0].start / LANES as u64 * LANES as u64;
        let mut values = [0.0; LANES];
        if function.fill_true_values(first, &mut values) {
            for (value, input) in values.into_iter().zip(first..) {
                let plain = function.truth(function.operands(input)).value;
                assert!(
                    value.to_bits() == plain.to_bits() || value.is_nan() && plain.is_nan(),
                    "{function} {input:#x}"
                );
            }
        }
    }
}

#[test]
fn no_op_takes_either_zero_where_the_vector_path_rules_it_out() {
    let mut random = Random(0);
    for function in CATALOGUE.iter().map(|op| Function::new(op, crate::float::F16)) {
        for _ in 0..5000 {
            let arity = function.op.arity() as usize;
            let operands = std::array::from_fn(|i| if i < arity { random.pattern(function.format) } else { 0 });
            assert!(!function.truth(operands).either_zero || function.may_take_either_zero(&operands), "{function}");
        }
    }
}
