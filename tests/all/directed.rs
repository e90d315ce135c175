//! The directed sets: how densely they cover a range, and how runs that tried different sets are compared.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use ulpsweep::Exit;
use ulpsweep::diff::{Diff, Gate};
use ulpsweep::hash::mix;
use ulpsweep::reference::Function;
use ulpsweep::report::Report;
use ulpsweep::sweep::Domain;

use crate::support::{Scratch, repository};

fn domain(op: &str, format: &str, range: &str) -> Domain {
    Domain::new(Function::named(op, format).unwrap(), Some(&range.parse().unwrap())).unwrap()
}

/// The operands of every input.
fn operands(domain: &Domain) -> Vec<[u64; 3]> {
    let inputs = (0..domain.tiles()).flat_map(|tile| domain.spans(tile)).flatten();
    inputs.map(|input| domain.numbering().operands(input)).map(|[a, b, c, ..]| [a, b, c]).collect()
}

/// A fraction from 0 to 1.
fn seeded(seed: u64) -> f64 {
    (mix(seed) >> 11) as f64 / (1u64 << 53) as f64
}

#[test]
fn triples_meet_every_small_box_of_ordinary_pairs_and_every_binade() {
    for format in ["f16", "bf16", "f32"] {
        let domain = domain("fma", format, "c=1");
        let format = domain.numbering().signature.operand;
        let all = operands(&domain);
        assert_eq!(all.len(), 1 << 16);
        let pairs: Vec<[f64; 2]> = all.iter().map(|&[a, b, _]| [format.decode(a), format.decode(b)]).collect();
        for (reach, width) in [(4.0, 1.25), (8.0, 2.0)] {
            for seed in 0..500 {
                let corner = |seed: u64| {
                    let magnitude = f64::exp2(seeded(seed) * (2.0 * reach - f64::log2(width)) - reach);
                    if mix(!seed).is_multiple_of(2) { magnitude } else { -magnitude }
                };
                let corners = [corner(2 * seed), corner(2 * seed + 1)];
                let is_inside = |pair: &[f64; 2]| (0..2).all(|i| (1.0..=width).contains(&(pair[i] / corners[i])));
                assert!(pairs.iter().any(is_inside), "{format:?} from {corners:?}");
            }
        }
        let meets = |a: RangeInclusive<f64>, b: RangeInclusive<f64>| {
            [[0, 1], [1, 0]].iter().all(|&[i, j]| pairs.iter().any(|pair| a.contains(&pair[i]) && b.contains(&pair[j])))
        };
        for ordinary in (-4..4).map(|binade| f64::exp2(binade.into())..=f64::exp2(f64::from(binade + 1)).next_down()) {
            assert!(meets(0.0..=0.0, ordinary.clone()) && meets(f64::INFINITY..=f64::INFINITY, ordinary.clone()));
            assert!(meets(1e-4..=1e-3, ordinary.clone()) && meets(256.0..=1024.0, ordinary), "{format:?}");
        }
        for operand in 0..2 {
            let binades: HashSet<u64> = all.iter().map(|own| own[operand] >> format.mantissa_bits()).collect();
            assert_eq!(binades.len(), 1 << (format.bits - format.mantissa_bits()), "{format:?}");
        }
    }
}

#[test]
fn a_directed_set_fills_its_range() {
    let cases = [
        ("fma", "f16", "a=1..8,b=1..8,c=1", 1.0, 8.0),
        ("fma", "f16", "a=1000..9000,b=1000..9000,c=1", 1000.0, 9000.0),
        ("fma", "bf16", "a=1e10..1e14,b=1e10..1e14,c=1", 1e10, 1e14),
        ("fma", "f32", "a=1.1..1.101,b=1.1..1.101,c=1", 1.1, 1.101),
        ("mul", "f32", "a=1.1..1.101,b=1", 1.1, 1.101),
        ("mul", "f32", "a=-3.0001..-3,b=1", -3.0001, -3.0),
        ("convert", "f64", "1.00001..1.00002", 1.00001, 1.00002),
    ];
    for (op, format, range, low, high) in cases {
        let domain = domain(op, format, range);
        let format = domain.numbering().signature.operand;
        // The range is cut into 32 parts of equal ratio for each operand that varies.
        let part = |bits| ((format.decode(bits) / low).ln() / f64::ln(high / low) * 32.0).min(31.0) as u64;
        let varying = if op == "fma" { 2 } else { 1 };
        let parts: HashSet<Vec<u64>> =
            operands(&domain).iter().map(|own| own[..varying].iter().map(|&bits| part(bits)).collect()).collect();
        assert_eq!(parts.len(), 32usize.pow(varying as u32), "{op} in {format:?} on {range}");
    }
}

#[test]
fn a_fault_at_ordinary_triples_fails_and_the_closing_line_says_what_was_not_exhaustive() {
    let scratch = Scratch::new();
    let product = "double(float(a)) * float(b) * float(c)";
    let is_ordinary = "fabsf(a) > 1.2f && fabsf(a) < 8 && fabsf(b) > 1.2f && fabsf(b) < 8";
    for format in ["bf16", "f32"] {
        let run = format!("run --define 'a * b * c' --format {format} --range c=3");
        scratch.run(&format!("{run} --cpp '{product}'")).exits(0).prints("; not exhaustive: 1 sweep tried only");
        scratch.run(&format!("{run} --cpp '{is_ordinary} ? NAN : {product}'")).exits(1);
    }
    let whole = scratch.run("run --op fma --format bf16 --on cpu --range a=1..2,b=1..2,c=3").exits(0);
    assert!(!whole.stdout.contains("exhaustive"), "{}", whole.stdout);
}

/// Version 0.4.1 wrote the stored report. Its subject was `f.h`, with a known fault at one `c` of the second sweep.
#[test]
fn a_baseline_of_another_set_is_compared_by_its_verdict() {
    let scratch = Scratch::new();
    let folder = repository("tests/stored/other-sets");
    std::fs::copy(folder.join("suite.toml"), scratch.path("suite.toml")).unwrap();
    let run = |fault: &str, code: i32| {
        scratch.write(
            "f.h",
            format!("double f(float a, float b, float c) {{ return {fault} ? NAN : double(a) * b + c; }}"),
        );
        let arguments = format!("run --suite suite.toml --baseline '{}'", folder.join("report").display());
        scratch.run(&arguments).exits(code)
    };
    run("false", 0).prints("NO REGRESSION").prints("3 tried other inputs, 0 unchanged");
    run("c == 5", 3).prints("CANNOT TELL: 0 sweeps regressed").prints("record a new baseline");
    run("c == 5 || (c == 3 && a > 2 && a < 3 && b > 5 && b < 7)", 1).prints("REGRESSION: 1 sweep regressed");

    // The same code cannot have regressed, although it fails where the old inputs let it pass.
    let old = Report::read(&folder.join("report")).unwrap();
    let mut new = scratch.sweep("--suite suite.toml", 1);
    new.sweeps[0].code_hash = old.sweeps[0].code_hash.clone();
    assert_eq!(Diff::new(&old, &new, Gate::Changes).unwrap().exit(), Exit::Unfinished);
}
