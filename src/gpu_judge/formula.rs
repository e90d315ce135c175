//! The judge of a formula, whose reference is generated from its graph and has no digests.

use super::distrust;
use super::kernels::{format_type, headers};
use super::wire::Certificate;
use crate::Result;
use crate::reference::directed::TILE_INPUTS;
use crate::reference::formula::generated::{Lacking, type_of};
use crate::reference::{ForGpu, Function, Width};
use crate::sweep::Rule;

const HEADERS: [(&str, &str); 8] = headers!(
    "formula/directed.cuh",
    "formula/interval.cuh",
    "formula/enclosure.cuh",
    "formula/cpus_value.cuh",
    "formula/rounding.cuh",
    "formula/operations.cuh",
    "formula/op.cuh",
    "formula/screen.cuh"
);

/// A longer text would take the compiler longer than the CPU takes to judge.
const MOST_LINES: usize = 1500;

/// Why the GPU cannot enclose a function, if it cannot.
pub fn obstacle(function: Function) -> Option<String> {
    match function.op.formula().map(|definition| definition.for_gpu(function)) {
        None => Some(format!("the GPU has no prediction of {function}")),
        Some(Err(Lacking(what))) => Some(format!("the GPU cannot enclose {what}")),
        Some(Ok(own)) => {
            (own.code.text().lines().count() > MOST_LINES).then(|| "the formula is too long for the GPU".into())
        }
    }
}

/// The headers that enclose a function, as (name, text). There must be no [`obstacle`].
pub fn headers(function: Function) -> impl Iterator<Item = (String, String)> {
    let for_gpu = function.op.formula().and_then(|definition| definition.for_gpu(function).as_ref().ok());
    let ForGpu { code, has_kinks, chooses_between_zeros } = for_gpu.expect("the GPU can enclose the function");
    let facts = [
        ("IS_GRADIENT", function.op.differentiated_by().is_some()),
        ("HAS_LEEWAY", function.has_leeway()),
        ("HAS_KINKS", *has_kinks),
        ("CHOOSES_BETWEEN_ZEROS", *chooses_between_zeros),
    ];
    let mut text = facts.map(|(name, holds)| format!("constexpr bool {name} = {holds};\n")).concat();
    text += &format!("using QuickReal = {};\n", if function.width() == Width::U32 { "double" } else { "float" });
    text += "template <class V>\nstruct FromLeft;\n";
    text.extend(code.formats().iter().map(|&format| format_type(&type_of(format), format)));
    text += &code.text();
    let fixed = HEADERS.into_iter().map(|(name, text)| (name.into(), text.into()));
    fixed.chain([("ulpsweep/judge/formula.h".into(), text)])
}

/// Holds the random results in a tile's certificate to the CPU's reference.
pub fn spot_check(function: Function, first_input: u64, certificate: &Certificate) -> Result<()> {
    let rule = Rule { zero_any: function.op.differentiated_by().is_some(), ..Rule::default() };
    for packed in certificate.spot_checks.into_iter().filter(|&packed| packed != 0) {
        let input = first_input + (packed >> 32) % TILE_INPUTS;
        let right = function.decide(function.truth(function.operands(input)));
        if right.is_some_and(|right| rule.classify(function.to, u64::from(packed as u32), right).is_some()) {
            return Err(distrust(format!("its reference is wrong at the input {input:#x}")));
        }
    }
    Ok(())
}
