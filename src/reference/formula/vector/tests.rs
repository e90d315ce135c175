use super::*;
use crate::float::{BF16, F16, F32, Format, Rounding};
use crate::hash::mix;
use crate::reference::Op;

const FORMULAS: &[&str] = &[
    "silu(a) * b",
    "b * a * sigmoid(1.702 * a) / 3",
    "gelu(a) * tanh(b)",
    "bf16(silu(a) * b) + b",
    "a / b",
    "(a - b)^2",
    "1 - tanh(a * b)^2",
    "a * b + c",
    "c * b * sigmoid(a) * (1 + a * sigmoid(-a))",
    "where(a > b, sqrt(a * b), log(abs(a / b)))",
    "clamp(a, b, 3) - min(a * b, b)",
    "hypot(a, b) + atan2(a, b)",
    "a ^ b",
    "logaddexp(a, b) * cos(a + b)",
    "floor(a / b) + mod(a, b)",
    "gelu(a + b) * softplus(a - b)",
    "x * sigmoid(1.702 * x)",
    "erf(x) * expm1(x) + lgamma(x)",
];

fn function(text: &str, by: Option<usize>, format: Format) -> Function {
    let op = Op::defined(Op::UNNAMED, text).unwrap();
    Function::new(by.map_or(op, |by| op.gradient(by).unwrap()), format)
}

fn rounded(function: Function) -> &'static Rounded {
    &function.op.formula().unwrap().prepared(function).own
}

/// Holds the vectors to the plain reference on the run of inputs that has `input`.
fn check_run(function: Function, input: u64) {
    let Function { op, to, rounding, .. } = function;
    let rounded = rounded(function);
    let first = input - input % LANES as u64;
    let signless = |bits: u64| if to.is_zero(bits) && !rounded.goal.zero_has_sign { 0 } else { bits };
    let runs = Level::available().into_iter().map(|level| {
        let mut results = [0u32; LANES];
        rounded.fill(function, level, first, &mut results);
        results
    });
    let runs: Vec<_> = runs.collect();
    assert!(runs.iter().all(|run| *run == runs[0]));
    let mut values = [0.0; LANES];
    let has_values = rounded.fill_values(function, first, &mut values);
    for at in (0..LANES).filter(|&at| at < 2 || at % 9 == input as usize % 9) {
        let operands = function.operands(first + at as u64);
        let place = format!("{} in {function} to {} at {operands:x?}", op.formula().unwrap().text(), to.name);
        let Some(plain) = rounded.plain_value(operands) else { continue };
        assert_eq!(signless(runs[0][at].into()), signless(to.round_by(rounding, plain)), "{place}");
        let alone = rounded.value(operands).unwrap();
        assert!(!has_values || alone.to_bits() == values[at].to_bits() || alone.is_nan(), "{place}");
        let is_in_range = plain.abs() <= to.decode(to.max_finite());
        assert!(!is_in_range || to.ulps(alone, plain) < 1e-3, "{place}");
    }
}

#[test]
fn the_vectors_give_the_plain_results() {
    for (text, seed) in FORMULAS.iter().zip(0..) {
        for (format, by) in [F16, BF16, F32].into_iter().flat_map(|format| [(format, None), (format, Some(0))]) {
            let function = function(text, by, format);
            (0..24).for_each(|run| check_run(function, mix(seed << 8 | run) % function.numbering().inputs()));
        }
    }
}

#[test]
fn the_vectors_give_the_plain_results_beside_special_operands() {
    let gradients = [("silu(a) * b", Some(0)), ("log(a) * sqrt(b)", Some(1)), ("a * b * c", Some(0))];
    for (text, by) in FORMULAS.iter().map(|&text| (text, None)).chain(gradients) {
        let function = function(text, by, BF16);
        let specials = [0, 0x3f80, 0x7f80, 0x8000, 0xbf80, 0xff80];
        for (a, b) in specials.into_iter().flat_map(|a| specials.map(|b| (a, b))) {
            check_run(function, function.numbering().input(&[a, b, b][..function.op.arity() as usize]));
        }
    }
}

#[test]
fn the_vectors_round_to_every_target_with_and_without_saturation() {
    let formats = || crate::float::FORMATS.iter().copied().filter(|format| format.is_small() || *format == F32);
    let pairs = formats().flat_map(|format| formats().map(move |to| (format, to)));
    for (format, to) in pairs.filter(|&(format, to)| Function { to, ..function("a", None, format) }.exists()) {
        for (text, saturate) in [("a / b", true), ("a * b", true), ("a * b", false)] {
            let rounding = Rounding { saturate: saturate && to.is_small(), ..Rounding::default() };
            let function = Function { to, rounding, ..function(text, None, format) };
            (0..12).for_each(|run| check_run(function, mix(run) % function.numbering().inputs()));
        }
    }
}

/// For a tiny or a huge `a`, these lie a hair from a tie at many `b`. The plain reference would take hours over them.
#[test]
fn the_vectors_decide_whole_classes_of_near_ties() {
    let products = ["silu(a) * b", "gelu(a) * b", "gelu_tanh(a) * b"];
    for (text, by) in products.into_iter().flat_map(|text| [None, Some(0), Some(1)].map(|by| (text, by))) {
        for format in [F16, BF16] {
            let function = function(text, by, format);
            let rounded = rounded(function);
            let rounder = Rounder::new(rounded.goal, false);
            let mut open = 0;
            for a in (1..format.patterns()).step_by(257) {
                for b in [1, format.round(1.0), format.max_finite() - 256] {
                    let mut run = [0u32; LANES];
                    let first = function.numbering().input(&[a, b.next_multiple_of(LANES as u64)]);
                    rounded.finish_each(function, Level::best(), first, &mut run, rounder);
                    open += run.iter().filter(|&&bits| bits == UNDECIDED as u32).count();
                }
            }
            assert_eq!(open, 0, "{text} by {by:?} in {}", format.name);
        }
    }
}

#[test]
fn the_gradient_of_a_product_is_one_product_of_tables_unless_it_has_kinks() {
    for (text, by, has_kinks) in [("silu(a) * b", 0, false), ("silu(a) * b", 1, false), ("relu(a) * b", 0, true)] {
        let function = function(text, Some(by), BF16);
        let prepared = function.op.formula().unwrap().prepared(function);
        assert!(prepared.own.product.is_some(), "{text}");
        assert_eq!(prepared.left.is_some(), has_kinks, "{text}");
    }
}

#[test]
fn only_a_function_of_one_inner_value_has_bins() {
    let has_bins = |text, by, format| rounded(function(text, by, format)).bins.is_some();
    assert!(has_bins("gelu(a + b)", None, F16));
    assert!(has_bins("gelu(a + b)", Some(0), BF16));
    assert!(has_bins("(a - b) * tanh(a - b)", None, F16));
    assert!(!has_bins("gelu(a + b)", None, F32));
    assert!(!has_bins("(a + b) * 3", None, F16));
    assert!(!has_bins("gelu(a + b) * b", None, F16));
    assert!(!has_bins("gelu(a + b) * gelu(a - b)", None, F16));
}

/// A fill of one run uses no bins. A longer one makes them the first time, and looks them up the second.
#[test]
fn bins_give_the_results_of_single_runs() {
    let formulas = [
        "gelu(a + b)",
        "1 - tanh(a * b)^2",
        "log(a / b)",
        "sin(a * b + c)",
        "floor(a - b)",
        "where(a + b == 1, 5, exp(a + b))",
        "where(a + b > 1, sqrt(a + b - 1), f16(a + b))",
        "exp(silu(a) - b)",
    ];
    let e4m3 = Format::named("e4m3").unwrap();
    let targets = [(F16, F16, false), (BF16, BF16, false), (F32, F16, false), (F16, e4m3, false), (F16, e4m3, true)];
    for (text, seed) in formulas.into_iter().zip(0..) {
        for ((format, to, saturate), by) in targets.into_iter().flat_map(|target| [(target, None), (target, Some(0))]) {
            let rounding = Rounding { saturate, ..Rounding::default() };
            let function = Function { to, rounding, ..function(text, by, format) };
            let rounded = rounded(function);
            let ones = [format.round(0.5); 3];
            let beside_one =
                (format != F32 && function.op.arity() == 2).then(|| function.numbering().input(&ones[..2]));
            let seeded = (0..12).map(|piece| mix(seed << 8 | piece) % (function.numbering().inputs() - 1000));
            for first in seeded.chain(beside_one.map(|input| input - 500)) {
                let mut want = [0u16; 1000];
                for (run, start) in want.chunks_mut(LANES).zip((first..).step_by(LANES)) {
                    rounded.fill(function, Level::best(), start, run);
                }
                for level in Level::available().into_iter().flat_map(|level| [level; 2]) {
                    let mut got = [0u16; 1000];
                    rounded.fill(function, level, first, &mut got);
                    let signless = |bits: u16| if by.is_some() && to.is_zero(bits.into()) { 0 } else { bits };
                    assert!(got.map(signless) == want.map(signless), "{text} by {by:?} in {function} from {first:#x}");
                }
            }
        }
    }
}
