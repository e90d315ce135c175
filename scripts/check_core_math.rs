//! Sweeps CORE-MATH's f32 functions, and allows them no error. `scripts/check-core-math.sh` builds and runs this.

use std::process::ExitCode;

use ulpsweep::{Check, verify};

/// Each op of one operand that both have, with CORE-MATH's function.
const FUNCTIONS: [(&str, fn(f32) -> f32); 36] = [
    ("rsqrt", core_math::rsqrtf),
    ("cbrt", core_math::cbrtf),
    ("exp", core_math::expf),
    ("exp2", core_math::exp2f),
    ("exp10", core_math::exp10f),
    ("expm1", core_math::expm1f),
    ("log", core_math::logf),
    ("log2", core_math::log2f),
    ("log10", core_math::log10f),
    ("log1p", core_math::log1pf),
    ("sin", core_math::sinf),
    ("cos", core_math::cosf),
    ("tan", core_math::tanf),
    ("asin", core_math::asinf),
    ("acos", core_math::acosf),
    ("atan", core_math::atanf),
    ("sinpi", core_math::sinpif),
    ("cospi", core_math::cospif),
    ("tanpi", core_math::tanpif),
    ("asinpi", core_math::asinpif),
    ("acospi", core_math::acospif),
    ("atanpi", core_math::atanpif),
    ("exp2m1", core_math::exp2m1f),
    ("exp10m1", core_math::exp10m1f),
    ("log2p1", core_math::log2p1f),
    ("log10p1", core_math::log10p1f),
    ("sinh", core_math::sinhf),
    ("cosh", core_math::coshf),
    ("tanh", core_math::tanhf),
    ("asinh", core_math::asinhf),
    ("acosh", core_math::acoshf),
    ("atanh", core_math::atanhf),
    ("erf", core_math::erff),
    ("erfc", core_math::erfcf),
    ("lgamma", core_math::lgammaf),
    ("tgamma", core_math::tgammaf),
];

/// The same for two operands. These get the directed set of 2^32 pairs.
const PAIR_FUNCTIONS: [(&str, fn(f32, f32) -> f32); 5] = [
    ("pow", core_math::powf),
    ("compound", core_math::compoundf),
    ("atan2", core_math::atan2f),
    ("atan2pi", core_math::atan2pif),
    ("hypot", core_math::hypotf),
];

fn main() -> ExitCode {
    let named: Vec<String> = std::env::args().skip(1).collect();
    let all = FUNCTIONS.iter().map(|(op, _)| *op).chain(PAIR_FUNCTIONS.iter().map(|(op, _)| *op));
    let ops = if named.is_empty() { all.map(String::from).collect() } else { named };
    let mut exit = ExitCode::SUCCESS;
    for op in ops {
        let check = Check::op(&op).ulp(0);
        let outcome = if let Some(function) = find(&FUNCTIONS, &op) {
            verify(check, function)
        } else if let Some(function) = find(&PAIR_FUNCTIONS, &op) {
            verify(check, function)
        } else {
            eprintln!("CORE-MATH has no `{op}`");
            return ExitCode::FAILURE;
        };
        println!("{outcome}");
        if !outcome.is_ok() {
            exit = ExitCode::FAILURE;
        }
    }
    exit
}

fn find<Function: Copy>(table: &[(&str, Function)], op: &str) -> Option<Function> {
    table.iter().find(|(name, _)| *name == op).map(|&(_, function)| function)
}
