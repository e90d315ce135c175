//! The GPU's judge of formulas, held to the CPU's.

use ulpsweep::report::{JudgedOn, SweepResult};

use super::{RULES, SpoiledSuite, with_both_judges};
use crate::gpu_judge::seeded_formulas::seeded_formula;
use crate::support::{Scratch, repository, timeless};

/// The entry of a suite whose subject works a formula or its gradient out in f64. One that is spoiled gets many results wrong.
fn entry(seed: usize, by: Option<usize>, is_spoiled: bool) -> String {
    let arity = [2, 2, 3, 2, 1][seed % 5];
    let text = seeded_formula(seed as u64, arity);
    let format = if arity == 1 { "f32" } else { ["f16", "bf16", "bf16", "f32"][seed % 4] };
    let names = &["a", "b", "c"][..arity];
    let each = |of: &dyn Fn(usize, &str) -> String| {
        names.iter().enumerate().map(|(place, name)| of(place, name)).collect::<Vec<_>>().join(", ")
    };
    let parameters = each(&|_, name| format!("dual::Dual {name}"));
    let read = if is_spoiled { "read" } else { "float" };
    let arguments = each(&|place, name| format!("{{{read}({name}), {:?}}}", f64::from(by == Some(place))));
    let part = if by.is_some() { "slope" } else { "value" };
    let mut subject = format!("T([]({parameters}) {{ return {text}; }}({arguments}).{part})");
    if is_spoiled {
        subject = format!("spoiled({subject}, pattern(a) << 32 | pattern({}))", names[arity - 1]);
    }
    let range = range(seed, format, arity);
    let gradient = by.map_or(String::new(), |by| format!("grad = '{}'", names[by]));
    let rule = RULES[(seed / 3 + usize::from(is_spoiled)) % RULES.len()];
    let header = repository("tests/cases/subjects/dual.cuh");
    format!(
        "[[sweep]]\nop = 'f{seed}'\ndefine = '{text}'\nformat = '{format}'\nrange = '{range}'\ncuda = '{subject}'\n\
         include = {header:?}\nmacro = 'SEED={seed}'\n{gradient}\n{rule}\n"
    )
}

/// The first operand takes turns: it is tiny, near one, negative, and huge. The last of several takes every value.
fn range(seed: usize, format: &str, arity: usize) -> String {
    let places: [u64; 4] = match format {
        "f16" => [0x0000, 0x3c00, 0xc533, 0x7bff],
        "bf16" => [0x0000, 0x3f80, 0xbc97, 0x7f7f],
        _ => [0x3300_0000, 0x3f80_0000, 0xc0a0_0000, 0x42c0_0000],
    };
    let first = places[seed / 5 % 4];
    match (arity, format) {
        (1, _) => format!("{first:#x}..{:#x}", first + 0xf_ffff),
        (2, "f32") => format!("a={first:#x}"),
        (2, _) => format!("a={first:#x}..{:#x}", first + 1),
        _ => format!("a={:#x},b={:#x}", first + 1, places[1 + seed % 2]),
    }
}

#[test]
#[ignore = "needs a GPU"]
fn two_hundred_seeded_formulas_and_their_gradients_are_judged_alike() {
    let of_seed = |seed: usize| {
        let by = if seed % 5 == 4 { 0 } else { seed / 2 % 2 };
        [None, Some(by)].map(|by| entry(seed, by, false) + &entry(seed, by, true))
    };
    let scratch = Scratch::new();
    scratch.write("suite.toml", (0..200).flat_map(of_seed).collect::<String>());
    // Some formulas cannot be decided everywhere, so a sweep may have any verdict.
    let [on_gpu, on_cpu] = ["gpu", "cpu"].map(|judge| {
        scratch.run(&format!("run --suite suite.toml --judge {judge} --out {judge}"));
        timeless(scratch.report(judge))
    });
    let differs = |(mut on_gpu, on_cpu): (SweepResult, &SweepResult)| {
        let is_right_judge = on_gpu.findings.judged_on == JudgedOn::Gpu || on_cpu.stop.is_some();
        on_gpu.findings.judged_on = JudgedOn::Cpu;
        let counts = [&on_gpu, on_cpu].map(|own| own.findings.tally.counts);
        let described = format!("{}: {} {} {counts:?}", on_cpu.label.sweep, on_gpu.reason(), on_gpu.findings.note);
        (!is_right_judge || on_gpu != *on_cpu).then_some(described)
    };
    let differing: Vec<String> = on_gpu.into_iter().zip(&on_cpu).filter_map(differs).collect();
    assert!(differing.is_empty(), "{}", differing.join("\n"));
    let failing = on_cpu.iter().filter(|sweep| sweep.findings.tally.counts.failing > 0).count();
    let stopped = on_cpu.iter().filter(|sweep| sweep.stop.is_some()).count();
    println!("{failing} sweeps fail, and {stopped} have no verdict");
    assert!(on_cpu.len() == 800 && (300..700).contains(&failing) && stopped < 80);
}

#[test]
#[ignore = "needs a GPU"]
fn scaled_casts_lanes_and_limits_are_judged_alike() {
    let mut suite = SpoiledSuite::default();
    let key = "pattern(a) << 16 | pattern(b)";
    let targets = [("e4m3", false), ("e5m2", true), ("i8", false), ("f32", false)];
    for (turn, rule) in RULES.into_iter().enumerate() {
        let (to, saturate) = targets[turn % targets.len()];
        let result = if to == "i8" { "signed char" } else { ulpsweep::float::Format::named(to).unwrap().names.c_type };
        let subject = format!("cuda = 'spoiled(static_cast<{result}>(read(a) / read(b)), {key})'");
        let range = ["0x0000..0x0002", "0x4cfe..0x4d01", "0x7bff..0x7c01"][turn % 3];
        let function = format!("define = 'a / b'\nformat = 'f16'\nto = '{to}'\nsaturate = {saturate}");
        suite.add(&format!("{function}\nrange = 'a={range}'\n{subject}"), rule);
        let subject = "cuda_packed = 'spoiled_lanes(a * b + b, a, b)'";
        suite.add(&format!("define = 'silu(a) * b + b'\nformat = 'f16'\nrange = 'a={range},b=-9..'\n{subject}"), rule);
    }
    suite.check();
}

/// The GPU cannot tell that `log(a) - log(b)` is zero where they are equal, nor anything of a sine of a huge sum.
#[test]
#[ignore = "needs a GPU"]
fn what_the_gpu_cannot_decide_is_judged_on_the_cpu() {
    let scratch = Scratch::new();
    let few = "--define log(a)-log(b) --cuda 'a == b ? 1.0f : logf(a) - logf(b)' --range a=1..1.05";
    let many = "--define sinpi(a*b) --cuda 0.5f --range a=4096..4110";
    for arguments in [few, many] {
        with_both_judges(&scratch, &format!("{arguments} --format f16"), 1);
    }
}

/// Millions of errors differ only in their last bits. The GPU knows those bits of the CPU's values, except in the last sweep.
#[test]
#[ignore = "needs a GPU"]
fn a_subject_that_is_wrong_in_one_way_along_a_flat_part_is_judged_alike() {
    for arguments in [
        "--define 2*tanh(x) --format f32 --range 10..1e3",
        "--define sigmoid(x) --format f32 --range -1e-15..-1e-17",
        "--define b*tanh(a/b) --format bf16 --range a=1..1.5",
        "--define silu(a)*b --format f16 --range a=4000..5000",
        "--define silu(a)*b --format bf16 --grad a --range a=-1e-20..-1e-21",
        "--op exp,exp2,cos,cosh --format f32 --range -4e-9..-1e-10",
        "--op tanh --format f32 --range 10..40",
        "--op erf --format f32 --range -8..-4",
        "--define atan(x)/pi --format f32 --range 1e20..2e21",
    ] {
        let sweeps = with_both_judges(&Scratch::new(), &format!("{arguments} --cuda 0"), 1);
        assert!(sweeps[0].findings.tally.counts.failing > 2_000_000, "{arguments}");
    }
}
