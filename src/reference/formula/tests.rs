use super::arithmetic::{Interval, PRECISIONS};
use super::graph::{Subdomain, UnaryFunction, reach};
use super::syntax::{CALLEES, REWRITES, parse};
use super::*;
use crate::float::{BF16, F16, Format, HALVES};

const INF: f64 = f64::INFINITY;

fn functions() -> impl Iterator<Item = &'static UnaryFunction> {
    CALLEES.iter().filter_map(|(_, callee)| callee.unary())
}

fn rounded(formula: &Formula, format: Format, x: f64) -> Option<u64> {
    formula.evaluate([x, 0.0, 0.0], Goal { format, zero_has_sign: true }).map(|value| format.round(value))
}

/// Each case is a formula, its argument, and a value that rounds to the right result.
fn check(format: Format, cases: &[(&str, f64, f64)]) {
    for &(text, x, want) in cases {
        assert_eq!(
            rounded(&Formula::parse(text, F16).unwrap(), format, x),
            Some(format.round(want)),
            "{text} at {x:e}"
        );
    }
}

#[test]
fn the_usual_activations_are_decided_everywhere() {
    for text in [
        "x * sigmoid(1.702 * x)",
        "x / (1 + exp(-x))",
        "0.5*x*(1+erf(x/sqrt(2)))",
        "0.5*x*(1+tanh(sqrt(2/pi)*(x+0.044715*x^3)))",
        "log(1+exp(x))",
        "x*min(max(x+3,0),6)/6",
        "relu(x)^2",
        "exp(x)-1",
        "2^x - 1",
        "1 - tanh(x)^2",
        "0.5*(1+erf(x/sqrt(2))) + x*exp(-x*x/2)/sqrt(2*pi)",
    ] {
        let formula = Formula::parse(text, F16).unwrap();
        for format in HALVES {
            let undecided = (0..format.patterns()).find(|&x| rounded(&formula, format, format.decode(x)).is_none());
            assert_eq!(undecided, None, "{text} in {}", format.name);
        }
    }
}

/// The first pass is `pxfm`'s and the others are not, so this checks each row's formula and bound.
#[test]
fn every_precision_encloses_the_same_value() {
    let is_formula_row = |name| Op::named(name).is_ok_and(|op| op.formula().is_some());
    for function in functions().filter(|function| !is_formula_row(function.name)) {
        for x in [-17.3, -2.7, -1.0, -0.3, -1e-9, 0.0, 1e-9, 0.6, 1.0, 1.1, 9.9, 20.1, INF] {
            let all = PRECISIONS.map(|bits| function.apply(&x.into(), bits).unwrap());
            for pair in all.windows(2) {
                let overlap = pair[0].low <= pair[1].high && pair[1].low <= pair[0].high;
                assert!(overlap || pair.iter().all(Interval::is_nan), "{} at {x}", function.name);
            }
            let F64Ends { low, high } = all[3].f64_ends();
            assert!(low.is_nan() || high <= low.next_up().next_up(), "{} at {x}", function.name);
        }
    }
}

#[test]
fn a_rewrite_changes_no_value() {
    for row in &REWRITES {
        let plain = parse(row.name).unwrap();
        let better = Formula::parse(row.name, F16).unwrap();
        assert!(matches!(better.graph.node(better.root), Node::Call(function, _) if function.name == row.name));
        for x in [-INF, -2.7, -0.3, -0.0, 0.0, 1e-9, 0.6, 3.1, INF, f64::NAN] {
            assert_eq!(rounded(&better, BF16, x), rounded(&plain, BF16, x), "{} at {x}", row.name);
        }
    }
}

#[test]
fn ties_go_to_even_and_near_ties_to_their_side() {
    let least = power_of_two(-24);
    check(F16, &[("x / 2", least, 0.0), ("x + 1", 2048.0, 2048.0), ("x + 1 + 1e-200", 2048.0, 2050.0)]);
    check(F16, &[("0.1 * x", 5.0 * least, 0.0), ("0.1 * x", 15.0 * least, 2.0 * least), ("x / 3 * 3 + 1", 2.0, 3.0)]);
    check(F16, &[("2 ^ x", -25.0, 0.0), ("x ^ 1.5", 169.0, 2196.0), ("floor(0.1 * x)", 30.0, 3.0)]);
    check(F16, &[("1.5 * x", 1025.0, 1538.0), ("1.5 * x * sigmoid(x)", 1025.0, 1537.0)]);
    let least = power_of_two(-133);
    check(BF16, &[("x * sigmoid(1.702 * x)", least, least), ("x * sigmoid(1.702 * x)", -3.0 * least, -least)]);
}

#[test]
fn zeros_infinities_and_domain_errors_are_ieee() {
    let nan = f64::NAN;
    check(BF16, &[("x - x", -1.0, 0.0), ("1 / x", -0.0, -INF), ("sin(x) / x", 0.0, nan), ("log(x)", -INF, nan)]);
    check(BF16, &[("tanh(x) - 1", 1e38, -0.0), ("0 * exp(x)", 1e38, 0.0), ("-exp(-exp(x))", 1e38, -0.0)]);
    check(BF16, &[("x ^ 0", nan, 1.0), ("x ^ 0.3", -1.0, nan), ("x ^ 5001", -2.0, -INF), ("x ^ 0.5", -INF, INF)]);
    check(BF16, &[("max(x, 1)", nan, 1.0), ("maximum(x, 1)", nan, nan), ("min(0, x)", -0.0, -0.0)]);
}

#[test]
fn an_indeterminate_form_at_infinity_takes_its_limit() {
    check(F16, &[("x * sigmoid(1.702 * x)", -INF, -0.0), ("x * (0.5 + 0.5 * erf(x))", -INF, -0.0)]);
    check(F16, &[("x * (-1 - erf(x))", -INF, 0.0), ("x / (1 + abs(x))", -INF, -1.0), ("x - x ^ 2", INF, -INF)]);
    check(F16, &[("3 * x / sqrt(1 + 4 * x * x)", INF, 1.5), ("exp(x) / x ^ 9", INF, INF), ("silu(log(x))", 0.0, -0.0)]);
}

#[test]
fn what_cannot_be_proved_is_not_decided() {
    let cases = [("x - floor(x)", INF), ("x * pi - x * pi", INF), ("sin(2 * pi * x)", 1.0), ("sqrt(x) ^ 2 - x", 2.0)];
    for (text, x) in cases {
        assert_eq!(rounded(&Formula::parse(text, F16).unwrap(), F16, x), None, "{text}");
    }
}

#[test]
fn the_grammar_is_pythons() {
    check(F16, &[("-x^2", 3.0, -9.0), ("2**a**2", 3.0, 512.0), ("2^-x", 1.0, 0.5), ("8 / x / 2 - 1 - 1", 1.0, 2.0)]);
    check(F16, &[(" .5e1+1.E+1-20e-1 ", 0.0, 13.0), ("hypot(x, +4)", 3.0, 5.0), ("log(e)", 0.0, 1.0)]);
}

#[test]
fn a_formula_may_be_spelled_as_in_python_or_c() {
    for (typed, ours) in [
        ("x * torch.sigmoid(1.702 * x)", "x * sigmoid(1.702 * x)"),
        ("F.silu(x) + torch.nn.functional.gelu(x)", "silu(x) + gelu(x)"),
        ("np.clip(np.exp(x), 0.5, np.pi) - ln(x)", "clamp(exp(x), 0.5, pi) - log(x)"),
        ("0.5f*x*(1.f + erff(x*M_SQRT1_2))", "gelu(x)"),
        ("__expf(x) * M_PI + fmaxf(x, 0) + std::tanh(x)", "exp(x) * pi + max(x, 0) + tanh(x)"),
        ("(0.1f - 0.1) * 1e9 * x", "(f32(0.1) - 0.1) * 1e9 * x"),
        // These libraries mean another function by the name.
        ("torch.round(x) + 2 * jnp.round(x) + 4 * roundf(x)", "3 * rint(x) + 4 * round(x)"),
        ("np.remainder(x, 3) + 4 * remainderf(x, 3)", "mod(x, 3) + 4 * remainder(x, 3)"),
        ("e = exp(-x); t=1 + e; t = t * t; x / t", "x / (1 + exp(-x))^2"),
        ("max = x == 2; max(max, 0.25) + (max <= 0)", "max(x == 2, 0.25) + (x != 2)"),
        ("jax.nn.gelu(x)", "gelu_tanh(x)"),
        ("torch.max(sqrt(x), 1)", "maximum(sqrt(x), 1)"),
        ("tl.maximum(sqrt(x), 1)", "max(sqrt(x), 1)"),
    ] {
        let [typed_formula, our_formula] = [typed, ours].map(|text| Formula::parse(text, F16).unwrap());
        for x in [-2.5, -1.0, 0.5, 2.0, 2.5] {
            let want = rounded(&our_formula, F16, x);
            assert!(want.is_some() && rounded(&typed_formula, F16, x) == want, "{typed} at {x}");
        }
    }
}

#[test]
fn an_error_names_its_cause_and_place() {
    let deep = "(".repeat(900);
    let long = "x+".repeat(900);
    let doubling = format!("t = x; {}t", "t = t * t; ".repeat(60));
    for (text, want) in [
        ("", "column 1 of the formula: expected a number, a name or `(`, found the end"),
        ("x * sigmod(x)", "column 5 of the formula: unknown function `sigmod`; did you mean `sigmoid`?"),
        ("t = x * x; x + 1", "the formula never uses `t`"),
        ("t = x; t = 2 * x; t", "the formula never uses `t`"),
        ("total = x; totl", "column 12 of the formula: unknown name `totl`; did you mean `total`?"),
        ("t = t + x; t", "unknown name `t`"),
        ("b = 2; x * b", "`b` is an operand"),
        ("t = x * x", "expected an operator, or `;` and then the result"),
        (&doubling, "with its names written out, this is over 1000 bytes long"),
        ("np.max(x, 0)", "unknown function `np.max`"),
        ("x + y", "column 5 of the formula: unknown name `y`"),
        ("x × 2", "column 3 of the formula: expected an operator, found `×`"),
        ("pow(x)", "expected `,` in `pow(u, v)`"),
        ("exp(x, 2)", "expected `)` in `exp(u)`"),
        ("2x", "`2x` is not a decimal number"),
        ("1e39f", "`1e39f` is not a decimal number"),
        ("x > 0 ? x : 0", "column 7 of the formula: for `test ? yes : no`, write `where(test, yes, no)`"),
        ("2 * (x > 0 ? x : 0)", "write `where(test, yes, no)`"),
        ("modf(x, 1)", "unknown function `modf`"),
        ("mine.exp(x)", "unknown function `mine.exp`"),
        ("x.exp()", "unknown function `x.exp`"),
        ("1e99999999999", "beyond 400"),
        (&deep, "nested more than 50 deep"),
        (&long, "the most is 1000"),
    ] {
        let message = Formula::parse(text, F16).err().unwrap().to_string();
        assert!(message.contains(want), "{message}");
    }
}

#[test]
fn the_deepest_formulas_fit_the_stack_of_any_thread() {
    fn shared(_: impl Send + Sync) {}
    let chain = format!("x{}", "*x".repeat(499));
    let nest = format!("{}x{}", "mish(".repeat(50), ")".repeat(50));
    check(F16, &[(&chain, -1.0, 1.0), (&format!("{}/x", &chain[2..]), INF, INF), (&nest, -INF, -0.0)]);
    shared(Formula::parse("x", F16).unwrap());
}

/// Each local formula must hold the function's own value, at the edges of its subdomain and deep inside it.
#[test]
fn each_form_encloses_its_function() {
    for function in functions() {
        for form in function.local_formulas() {
            let reach = reach(QUICK);
            let (centre, offsets) = match form.subdomain {
                Subdomain::Near(centre) => (centre, [reach, -reach, reach / 1024.0]),
                Subdomain::Above(edge) | Subdomain::Below(edge) => (0.0, [edge, 1.1 * edge, 4.1 * edge]),
            };
            for x in offsets {
                // At this precision no series reaches so far, so the function is evaluated by other means.
                let truth = function.apply(&(centre + x).into(), 384).unwrap();
                let own = form.formula.head_tail(&[x.into()], 128).unwrap().whole(128).unwrap();
                let overlap = own.low <= truth.high && truth.low <= own.high;
                assert!(overlap || own.is_nan() && truth.is_nan(), "{} at {x:e}", function.name);
            }
        }
    }
}

/// Zeros, infinities, NaN, the ends of the range, and some ordinary values.
fn telling_values(format: Format) -> impl Iterator<Item = u64> + Clone {
    let ordinary = [0.5, 1.0, 1.5, 2.0, 3.0, 7.25, 0.0123].map(|value| format.round(value));
    let ends = [0, 1, 3, format.max_finite(), format.infinity(), format.nan()];
    ordinary.into_iter().chain(ends).flat_map(move |bits| [bits, bits | format.sign_bit()])
}

#[test]
fn every_op_of_the_catalogue_has_its_meaning_in_a_formula() {
    for op in crate::reference::CATALOGUE.iter().filter(|op| !op.converts()) {
        let text = format!("{}({})", op.name, ["a", "a, b", "a, b, c"][op.arity() as usize - 1]);
        for format in HALVES {
            let function = crate::reference::Function::new(op, format);
            let formula = Formula::parse(&text, format).unwrap();
            let values = |place: u32| telling_values(format).take(if place < op.arity() { usize::MAX } else { 1 });
            for operands in values(0).flat_map(|a| values(1).flat_map(move |b| values(2).map(move |c| [a, b, c]))) {
                let goal = Goal { format, zero_has_sign: true };
                let got = formula.evaluate(operands.map(|bits| format.decode(bits)), goal).map(|y| format.round(y));
                let want = format
                    .round(function.to.decode(function.exact(crate::reference::operand_bits(&operands)).unwrap()));
                assert_eq!(got, Some(want), "{text} in {} at {operands:x?}", format.name);
            }
        }
    }
}

#[test]
fn every_gradient_of_the_catalogue_is_decided_at_special_operands() {
    for op in crate::reference::CATALOGUE.iter().filter(|op| op.arity() == 2 && !op.predicate) {
        for (by, format) in [0, 1].into_iter().flat_map(|by| HALVES.map(|format| (by, format))) {
            let function = crate::reference::Function::new(op.gradient(by).unwrap(), format);
            for operands in telling_values(format).flat_map(|a| telling_values(format).map(move |b| [a, b, 0])) {
                assert!(
                    function.exact(crate::reference::operand_bits(&operands)).is_ok(),
                    "{function} by {by} at {operands:x?}"
                );
            }
        }
    }
}

/// The value in bf16 of a formula of two operands, or of its derivative by `a` from one side.
fn of_pair(text: &str, side: Option<OneSided>, a: f64, b: f64) -> Option<u64> {
    let mut formula = Formula::parse(text, BF16).unwrap();
    if let Some(side) = side {
        formula = formula.differentiated(Derivative { by: 0, side, trusts_nan: false }).unwrap();
    }
    formula.evaluate([a, b, 0.0], Goal { format: BF16, zero_has_sign: true }).map(|value| BF16.round(value))
}

#[test]
fn a_gradient_is_nan_where_its_product_or_quotient_is() {
    for (text, a, b) in [("a / b", 0.0, 0.0), ("a / b", INF, INF), ("silu(a) * b", 0.0, INF), ("a * b", INF, 0.0)] {
        assert_eq!(of_pair(text, Some(OneSided::Right), a, b), Some(BF16.nan()), "{text}");
    }
    assert_eq!(of_pair("a / b", Some(OneSided::Right), 1.0, 0.0), Some(BF16.infinity()));
}

#[test]
fn a_huge_exponential_can_be_brought_back() {
    check(BF16, &[("log(cosh(x))", 98304.0, 98304.0), ("log(3 * exp(x)) - x", 1e30, 3f64.ln())]);
    check(BF16, &[("log2(cosh(x))", 524288.0, 756387.0), ("log(-cosh(x))", 98304.0, f64::NAN)]);
}

#[test]
fn the_same_function_of_equal_operands_cancels() {
    for text in ["a * (log(a) - log(b))", "sigmoid(a) - sigmoid(b)", "-exp(a) + exp(b)", "exp(a) < exp(b)"] {
        assert_eq!(of_pair(text, None, 1.5, 1.5), Some(0), "{text}");
    }
    for (text, b, want) in [
        ("exp(a) - exp(b)", 2.0, 1.5f64.exp() - 2f64.exp()),
        ("sin(a) - cos(b)", 1.5, 1.5f64.sin() - 1.5f64.cos()),
        ("exp(2 * a) - exp(3 * b)", 1.5, 3f64.exp() - 4.5f64.exp()),
        ("log(-a) - log(-b)", 1.5, f64::NAN),
    ] {
        assert_eq!(of_pair(text, None, 1.5, b), Some(BF16.round(want)), "{text}");
    }
}

#[test]
fn each_side_of_a_step_has_its_own_derivative() {
    for (text, a, left, right) in [
        ("a * floor(a)", 2.0, 1.0, 2.0),
        ("a * floor(a)", 2.5, 2.0, 2.0),
        ("a * floor(-a)", 2.0, -2.0, -3.0),
        ("a * ceil(a)", 2.0, 2.0, 3.0),
        ("a * trunc(a)", -2.0, -2.0, -1.0),
        ("a * trunc(a)", 2.0, 1.0, 2.0),
        ("a * rint(a)", 2.5, 2.0, 3.0),
        ("a * round(a)", 2.5, 2.0, 3.0),
        ("a * floor(a / 3)", 1e30, 1e30 / 3.0, 1e30 / 3.0),
    ] {
        let sides = [OneSided::Left, OneSided::Right].map(|side| of_pair(text, Some(side), a, 0.0));
        assert_eq!(sides, [left, right].map(|want| Some(BF16.round(want))), "{text} at {a}");
    }
}
