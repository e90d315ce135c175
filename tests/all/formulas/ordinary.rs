//! Formulas as people write them out must be decided at every input, and have the right limits.

use ulpsweep::float::{BF16, F16, Format, HALVES};
use ulpsweep::reference::{Function, Leeway, Level, Op, operand_bits};

use super::counts;
use crate::support::Scratch;

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// The argument of the exponential in the usual approximation of GELU.
const GELU: &str = "2 * sqrt(2 / pi) * (x + 0.044715 * x^3)";

fn function(text: &str, is_gradient: bool, format: Format) -> Function {
    let op = Op::defined(Op::UNNAMED, &text.replace("GELU", GELU)).unwrap();
    Function::new(if is_gradient { op.gradient(0).unwrap() } else { op }, format)
}

/// The result at some operands. The fast path must give the same as the plain one.
#[track_caller]
fn result(function: Function, operands: &[f64]) -> Option<f64> {
    let bits: Vec<u64> = operands.iter().map(|&operand| function.format.round(operand)).collect();
    let input = function.numbering().input(&bits);
    let plain = function.exact(function.operands(input)).ok()?;
    let mut in_sweep = [0u32];
    assert!(function.op.formula().unwrap().fill(function, Level::best(), input, &mut in_sweep).is_empty());
    let [plain, in_sweep] = [plain, in_sweep[0].into()].map(|bits| function.to.decode(bits));
    assert!(plain == in_sweep || plain.is_nan() && in_sweep.is_nan());
    Some(plain)
}

/// A formula, its limits at minus infinity and at infinity, and those of its derivative.
type Limits = (&'static str, [f64; 2], [f64; 2]);

/// These near their limits exponentially.
#[rustfmt::skip]
const ACTIVATIONS: &[Limits] = &[
    ("exp(x) / (1 + exp(x))",                             [0.0, 1.0],   [0.0, 0.0]),
    ("1 / (1 + exp(-x))",                                 [0.0, 1.0],   [0.0, 0.0]),
    ("exp2(x) / (1 + exp2(x))",                           [0.0, 1.0],   [0.0, 0.0]),
    ("(exp(2 * x) - 1) / (exp(2 * x) + 1)",               [-1.0, 1.0],  [0.0, 0.0]),
    ("(exp(x) - exp(-x)) / (exp(x) + exp(-x))",           [-1.0, 1.0],  [0.0, 0.0]),
    ("sinh(x) / cosh(x)",                                 [-1.0, 1.0],  [0.0, 0.0]),
    ("x * exp(x) / (1 + exp(x))",                         [-0.0, INF],  [0.0, 1.0]),
    ("x + log(1 + exp(-x))",                              [0.0, INF],   [0.0, 1.0]),
    ("log(exp(x) / (1 + exp(x)))",                        [-INF, -0.0], [1.0, 0.0]),
    ("log(1 - sigmoid(x))",                               [0.0, -INF],  [0.0, -1.0]),
    ("log(cosh(x))",                                      [INF, INF],   [-1.0, 1.0]),
    ("x * ((1 + exp(x))^2 - 1) / ((1 + exp(x))^2 + 1)",   [-0.0, INF],  [0.0, 1.0]),
    ("x / 2 * (1 + erf(x / sqrt(2)))",                    [-0.0, INF],  [0.0, 1.0]),
    ("x / 2 * (1 + (exp(GELU) - 1) / (exp(GELU) + 1))",   [-0.0, INF],  [0.0, 1.0]),
];

#[rustfmt::skip]
const OTHERS: &[Limits] = &[
    ("(x + sqrt(x^2 + 4)) / 2",                           [0.0, INF],   [0.0, 1.0]),
    ("x * log(x)",                                        [NAN, INF],   [NAN, INF]),
    ("log(x) / x",                                        [NAN, 0.0],   [NAN, 0.0]),
    ("log(x / (1 - x))",                                  [NAN, NAN],   [NAN, NAN]),
    ("x * atan(1 / x)",                                   [1.0, 1.0],   [0.0, 0.0]),
    ("(1 + 1/x)^x / e",                                   [1.0, 1.0],   [0.0, 0.0]),
    ("hypot(3 * x, 4 * x)",                               [INF, INF],   [-5.0, 5.0]),
];

#[test]
fn limits_at_infinity_are_found_for_values_and_for_gradients() {
    for &(text, values, slopes) in ACTIVATIONS.iter().chain(OTHERS) {
        for (x, (value, slope)) in [-INF, INF].into_iter().zip(values.into_iter().zip(slopes)) {
            let got = [false, true].map(|is_gradient| result(function(text, is_gradient, BF16), &[x]));
            // Adding zero drops the sign of a zero gradient, and the text tells that of a value.
            let got = [got[0], got[1].map(|slope| slope + 0.0)];
            assert_eq!(format!("{got:?}"), format!("{:?}", [Some(value), Some(slope)]), "{text} at {x}");
        }
    }
}

#[test]
fn large_operands_are_decided_and_near_their_limits() {
    for &(text, values, slopes) in ACTIVATIONS {
        for size in [700.0, 5000.0, 1e5, 1e7, 1e20, 3e38] {
            for (side, x) in [-size, size].into_iter().enumerate() {
                let [value, slope] = [false, true].map(|is_gradient| result(function(text, is_gradient, BF16), &[x]));
                assert!(value == Some(values[side]) || values[side].is_infinite() && value.is_some(), "{text} at {x}");
                assert_eq!(slope, Some(slopes[side]), "{text} at {x}");
            }
        }
    }
}

#[test]
fn a_rational_root_or_power_decides_its_ties() {
    // Each product lies midway between two values of f16, and goes to the even one.
    let least = F16.decode(1);
    for (text, a, b, want) in [
        ("a * rsqrt(b + 1e-6)", 17.0, 0.0, 16992.0),
        ("a / sqrt(b + 1e-6)", 19.0, -0.0, 19008.0),
        ("a * (b + 1e-6)^-0.5", 17.0, 0.0, 16992.0),
        ("a / cbrt(b + 1e-9)", 17.0, 0.0, 16992.0),
        ("a * log10(b + 1e-6)", 683.0, 0.0, -4096.0),
        ("a * b^0.2", 683.0, 243.0, 2048.0),
        ("a * b^(-1/3)", 3.0 * least, 8.0, 2.0 * least),
    ] {
        assert_eq!(result(function(text, false, F16), &[a, b]), Some(want), "{text}");
    }
}

#[test]
fn a_gradient_at_two_infinities_or_two_zeros_is_not_taken_from_one_branch() {
    for format in HALVES {
        let root_two = format.decode(format.round(2f64.sqrt()));
        let leeway =
            |text, a: f64, b: f64| function(text, true, format).leeway(&operand_bits(&[a, b].map(|x| format.round(x))));
        let is_kink = |text, x, least: f64, most: f64| match leeway(text, x, 0.0) {
            Some(Leeway::Between { low, high }) => (low - least).abs() < 1e-6 && (high - most).abs() < 1e-6,
            _ => false,
        };
        assert_eq!(result(function("hypot(x, x)", true, format), &[INF]), Some(root_two));
        assert_eq!(result(function("hypot(a, b)", true, format), &[-INF, 2.0]), Some(-1.0));
        assert_eq!(leeway("hypot(a + b, a)", INF, 1.0), Some(Leeway::Any));
        assert!(is_kink("hypot(3 * x, 4 * x)", 0.0, -5.0, 5.0));
        assert!([INF, -INF].into_iter().all(|x| is_kink("max(x, 0.01 * x)", x, 0.01, 1.0)));
    }
}

#[test]
fn sound_kernels_of_written_out_formulas_pass_and_faulty_ones_fail() {
    let scratch = Scratch::new();
    let x = "double(float(a))";
    for (reference, sound) in [
        ("--define 'a * rsqrt(b + 1e-6)' --format f16 --range a=1..32,b=0", format!("{x} * 1000")),
        ("--define '(exp(2*x) - 1) / (exp(2*x) + 1)' --format bf16 --range 1..", format!("tanh({x})")),
        ("--define 'exp(x) / (1 + exp(x))' --format f16", format!("1 / (1 + exp(-{x}))")),
        ("--define '1 / (1 + exp(-x))' --grad a --format f16", format!("0.25 / pow(cosh({x} / 2), 2)")),
        ("--define 'hypot(x, x)' --grad a --format f16", format!("copysign(sqrt(2.), {x})")),
    ] {
        assert_eq!(counts(&scratch.sweep(&format!("{reference} --cpp '{sound}' --ulp 0"), 0)).undecided, 0);
        scratch.sweep(&format!("{reference} --cpp 'float(a) >= 32 ? 0.75 : {sound}'"), 1);
    }
}
