//! Builds the generated reference of a formula for the host, and holds it to the plain reference.

use libloading::Library;
use rayon::prelude::*;
use ulpsweep::float::{Format, Rounding};
use ulpsweep::gpu_judge::{Basis, Kernels};
use ulpsweep::hash::mix;
use ulpsweep::reference::formula::{Derivative, Formula, Goal, OneSided};
use ulpsweep::reference::{Cell, Function, Level, Op};
use ulpsweep::sweep::Rule;

use super::on_host::{compile_for_host, disagreement, seeded_input};
use super::seeded_formulas::seeded_formula;

const INPUTS: u64 = 6000;
const RULE_INPUTS: u64 = 200;

/// This has a twin in `tests/cases/judge-on-host/formula.cpp`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
struct Enclosed {
    low: f64,
    high: f64,
    bits: u32,
    is_decided: u32,
}

fn function(text: &str, format: &str, by: Option<usize>) -> Function {
    let op = Op::defined(Op::UNNAMED, text).unwrap();
    Function::new(by.map_or(op, |by| op.gradient(by).unwrap()), Format::named(format).unwrap())
}

fn cast(text: &str, format: &str, to: &str, saturate: bool) -> Function {
    let rounding = Rounding { saturate, ..Rounding::default() };
    Function { to: Format::named(to).unwrap(), rounding, ..function(text, format, None) }
}

fn compile(function: Function, edit: impl Fn(String) -> String) -> Library {
    compile_for_host(Kernels::build(Basis::exact(function), function, 1, String::new()), "formula.cpp", edit)
}

/// A third of the inputs have special operands, and a third have moderate ones, whose sums and products are often ties.
fn input(function: Function, seed: u64) -> u64 {
    let moderate = |place: u64| {
        let random = mix(seed << 2 | place);
        function.format.round(((random % 4096) as f64 - 2048.0) / f64::from(1 << ((random >> 32) % 12)))
    };
    let [ten, nan] = [function.format.round(10.0), function.format.nan()];
    let with = |operands: [u64; 3]| function.numbering().input(&operands[..function.op.arity() as usize]);
    match seed % 3 {
        // A tenth of ten is inexact on the way to 1, and 1 to the power of NaN is 1.
        _ if seed < 2 => with([[ten, nan, nan], [nan, ten, ten]][seed as usize]),
        0 => seeded_input(function, seed),
        1 => mix(seed) % function.numbering().inputs(),
        _ => with([1, 2, 3].map(moderate)),
    }
}

/// Describes the first enclosure that misses the plain reference's value, or decides another result than it does.
fn wrong_enclosure(function: Function, library: &Library) -> Option<String> {
    // SAFETY: `formula.cpp` defines the function with this signature, and it writes just four elements.
    let enclose = unsafe { library.get::<extern "C" fn(u64, &mut [Enclosed; 4])>(b"enclose") }.unwrap();
    let Function { op, format, to, rounding, .. } = function;
    let text = op.formula().unwrap().text();
    let by = op.differentiated_by();
    let name = format!("{text} by {by:?} from {} to {}", format.name, to.name);
    let mut plain = Formula::parse(text, format).unwrap();
    if let Some(by) = by {
        plain = plain.differentiated(Derivative { by, side: OneSided::Right, trusts_nan: false }).unwrap();
    }
    let rule = Rule { zero_any: by.is_some(), ..Rule::default() };
    let goal = Goal { format: to, zero_has_sign: by.is_none() && to.is_float() };
    let mut undecided = 0;
    for input in (0..INPUTS).map(|seed| input(function, seed)) {
        let operands = &function.operands(input)[..op.arity() as usize];
        let Some(value) = plain.evaluate(operands.iter().map(|&bits| format.decode(bits)), goal) else { continue };
        let mut all = [Enclosed::default(); 4];
        enclose(input, &mut all);
        // The plain value is only as near to the true one as measuring errors needs.
        let slack = 1e-3 * to.decode(1).max(value.abs() / f64::from(1 << to.mantissa_bits()));
        let is_in_range = value.abs() <= to.greatest_value();
        let is_wrong = |own: &Enclosed| {
            let misses = is_in_range && !(own.low - slack..=own.high + slack).contains(&value);
            misses || own.is_decided != 0 && rule.classify(to, own.bits.into(), to.round_by(rounding, value)).is_some()
        };
        // A digest holds the sign of a gradient's zero, so that must be the sign that a sweep finds.
        let has_other_zero = |own: &Enclosed| {
            let mut swept = [0u32];
            own.is_decided != 0
                && to.is_zero(own.bits.into())
                && Cell::check(function, Level::best(), input, &[0], &mut swept).is_ok()
                && swept != [own.bits]
        };
        if all.iter().any(is_wrong) || all[1..].iter().any(has_other_zero) {
            return Some(format!("{name} at {operands:x?} is {value:e}, and not {all:x?}"));
        }
        // The sign of a gradient's zero need not be known.
        let is_signless = by.is_some() && to.is_zero(to.round(value));
        undecided += u64::from(!is_signless && all.iter().all(|own| own.is_decided == 0));
    }
    (undecided > INPUTS / 10).then(|| format!("{name} is undecided at {undecided} of {INPUTS} inputs"))
}

fn assert_sound(functions: Vec<Function>) {
    let fault = |function| {
        let library = compile(function, |text| text);
        let in_rule = || Some(disagreement(function, &library, RULE_INPUTS)? + function.op.formula()?.text());
        wrong_enclosure(function, &library).or_else(in_rule)
    };
    let faults: Vec<String> = functions.into_par_iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn usual_formulas_are_enclosed_and_judged_as_on_the_cpu() {
    assert_sound(vec![
        function("gelu(a + b)", "f16", None),
        function("gelu(a + b)", "bf16", Some(1)),
        function("b * tanh(a / b)", "bf16", None),
        function("a + c * (b - a)", "f16", None),
        function("1 - tanh(a * b)^2", "bf16", None),
        function("silu(a) * b", "f32", None),
        function("relu(a) * b", "f16", Some(0)),
        function("x * sigmoid(1.702 * x)", "f32", None),
        function("a ^ b", "f16", None),
        function("bf16(silu(a)) * b + f16(a / b)^-3", "bf16", None),
        function("atan2(a, b) + hypot(a, b) * fmod(a, b)", "f16", None),
        function("where(a <= b, asin(a) + acosh(b), sin(a) * cbrt(b) + round(a))", "f16", None),
        function("log10(a) + exp2(-abs(b)) + asinh(b) + log2p1(a)", "f16", None),
        function("(0.1 * a) ^ b", "f16", None),
        function("abs(a) ^ (0.1 * b - 1)", "f16", None),
        function("log(1 + exp(a)) * (1 + erf(b)) * (1 - erf(b))", "f16", None),
        function("0.5 * x * (1 + tanh(0.8 * (x + 0.04 * x^3)))", "f32", Some(0)),
        function("a / (1 + exp(-b))", "bf16", Some(1)),
        cast("a / b", "f16", "e4m3", false),
        cast("a * b", "bf16", "e5m2", true),
        cast("a * b", "f32", "e4m3fnuz", false),
        cast("a / b", "bf16", "i8", false),
        cast("rint(a * b) + 3", "f16", "u8", false),
        cast("a * tanh(b)", "f16", "f32", false),
    ]);
}

#[test]
fn seeded_formulas_and_their_gradients_are_enclosed_and_judged_as_on_the_cpu() {
    let seeded = |seed: u64| {
        let arity = [2, 2, 3, 1][seed as usize % 4];
        let format = if arity == 1 { "f32" } else { ["f16", "bf16", "f32"][seed as usize % 3] };
        [None, Some(seed as usize % arity)].map(|by| function(&seeded_formula(seed, arity), format, by))
    };
    assert_sound((0..12).flat_map(seeded).collect());
}

/// Along a flat part, the order of the rows rests on the last bits of these values.
#[test]
fn the_values_that_rank_errors_along_a_flat_part_are_the_cpus_to_the_last_bit() {
    let functions = [
        function("b * tanh(a / b)", "bf16", None),
        function("gelu(a + b)", "bf16", None),
        function("silu(a) * b", "bf16", None),
        function("silu(a) * b", "f32", None),
        function("(1 - a) * (1 + erf(b))", "bf16", Some(0)),
        function("maximum(relu(a), cos(clamp(b, -9, 9)))", "bf16", None),
        function("x * sigmoid(1.702 * x)", "f32", None),
    ];
    let fault = |function: Function| {
        let library = compile(function, |text| text);
        // SAFETY: `formula.cpp` defines the function with this signature.
        let on_gpu = unsafe { library.get::<extern "C" fn(u64) -> f64>(b"value_as_on_cpu") }.unwrap();
        let is_near_an_f32 = |value: f64| (f64::from(value as f32) - value).abs() < 1e-13 * value.abs();
        let both = |input| [on_gpu(input), function.truth(function.operands(input)).value];
        let inputs = (0..INPUTS).map(|seed| input(function, seed));
        let known: Vec<u64> =
            inputs.filter(|&input| on_gpu(input).abs() > 1e-45 && is_near_an_f32(on_gpu(input))).collect();
        let wrong: Vec<_> = known.iter().map(|&input| (input, both(input))).filter(|(_, [x, y])| x != y).collect();
        let text = function.op.formula().unwrap().text();
        (known.len() < 100 || !wrong.is_empty())
            .then(|| format!("{text}: {} of {}, {:x?}", wrong.len(), known.len(), wrong.first()))
    };
    assert_eq!(functions.into_par_iter().filter_map(fault).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_fault_in_the_generated_reference_is_found() {
    let faults = [
        // These bounds are too tight.
        ("exp(a * b)", "library_steps = 16", "library_steps = -4096"),
        ("gelu(a + b)", "return __fmul_ru(x, y)", "return __fmul_rd(x, y)"),
        ("a * b + c", "const double kept = is_sum_exact ? 0 : 1;", "const double kept = 0;"),
        // These take the wrong side of a tie.
        (
            "gelu(a + b)",
            "constexpr bool has_spare_bits",
            "if (x.least < x.most) x.least = x.most = stepped(x.most, 1); constexpr bool has_spare_bits",
        ),
        (
            "gelu(a + b)",
            "if (size < LEAST_HEAD || low < -1) low = -1;",
            "if (low < 0 && low > -1e-9) high = -low, low = 0;",
        ),
        // These are wrong functions.
        ("b * tanh(a / b)", "JUDGE_LIBRARY(tanh)", "JUDGE_LIBRARY(erf) using library_tanh = library_erf;"),
        ("min(a, b) * 3", "extreme<true, true>", "extreme<true, false>"),
    ];
    faults.into_par_iter().for_each(|(text, right, wrong)| {
        let function = function(text, "bf16", None);
        let found = wrong_enclosure(function, &compile(function, |own| own.replace(right, wrong)));
        assert!(found.is_some_and(|found| found.contains("and not")), "{wrong}");
    });
}
