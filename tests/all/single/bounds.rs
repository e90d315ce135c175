//! The suite `f32` must test the very bounds that NVIDIA documents, which takes tolerances that grow with the operand.

use ulpsweep::float::{F16, F32};
use ulpsweep::plan::{Arguments, suite};
use ulpsweep::reference::Function;
use ulpsweep::reference::operand_bits;
use ulpsweep::report::{Label, Status};
use ulpsweep::sweep::Domain;

use crate::support::{Scratch, exact_table};

/// The suite's sweeps of one intrinsic.
fn sweeps_of(op: &str) -> Vec<Label> {
    let plan = suite::load("f32", Arguments::default()).unwrap().plan().unwrap();
    let labels = plan.iter().map(|planned| planned.sweep.label().clone());
    labels.filter(|label| label.op == op && label.subject == "cuda-approx").collect()
}

fn domain(label: &Label) -> Domain {
    let function = Function::named(&label.op, "f32").unwrap();
    Domain::new(function, label.numeric.as_ref().unwrap().range.as_ref()).unwrap()
}

#[test]
fn the_fast_exponentials_are_held_to_their_growing_bounds_at_every_number() {
    for (op, slope) in [("exp", 1.173), ("exp10", 2.97)] {
        let bound = |bits: u64| 2.0 + (slope * F32.decode(bits)).abs().floor();
        let mut runs = Vec::new();
        for label in sweeps_of(op) {
            let tolerance = f64::from(label.rule().tolerance);
            for run in domain(&label).axis(0) {
                let result = Function::named(op, "f32").unwrap().exact(operand_bits(&[run.start])).unwrap();
                let is_flat = result == 0 || result == F32.infinity();
                assert_eq!(tolerance, bound(run.start), "{}", label.sweep);
                assert!(tolerance == bound(run.end - 1) || is_flat, "{}", label.sweep);
                runs.push(run.clone());
            }
        }
        runs.sort_by_key(|run| run.start);
        assert!(runs.windows(2).all(|pair| pair[0].end <= pair[1].start));
        assert_eq!(runs.iter().map(|run| run.end - run.start).sum::<u64>(), 2 * (F32.infinity() + 1), "{op}");
    }
}

#[test]
fn the_fast_division_gets_divisors_of_both_signs_and_the_fast_logarithms_get_every_input() {
    let divisions: Vec<Domain> = sweeps_of("div").iter().map(domain).collect();
    for (divisor, has_bound) in [(0x0080_0000, true), (0x4000_0000, true), (0x7e80_0000, true), (0x7f00_0000, false)] {
        for sign in [0, F32.sign_bit()] {
            let is_swept =
                divisions.iter().any(|domain| domain.contains(&operand_bits(&[0x3f80_0000, divisor | sign])));
            assert_eq!(is_swept, has_bound, "{:#x}", divisor | sign);
        }
    }
    for op in ["log", "log2", "log10"] {
        assert_eq!(sweeps_of(op).iter().map(|label| domain(label).count()).sum::<u64>(), 1 << 32, "{op}");
    }
}

const ENTRY: &str = "[[sweep]]\nformat = 'f16'\ntable = 't.bin'\n";

#[test]
fn a_growing_tolerance_passes_a_result_at_its_bound_and_fails_one_a_step_beyond() {
    let scratch = Scratch::new();
    scratch.write("s.toml", format!("{ENTRY}op = 'exp'\nrange = '-4..4'\nulp = 1\nulp_per_unit = 0.5"));
    let mut table = exact_table("exp", "f16");
    for bits in (0..F16.patterns()).filter(|&bits| F16.decode(bits).abs() <= 4.0) {
        table[bits as usize] += 1 + (F16.decode(bits).abs() / 2.0) as u16;
    }
    scratch.write_table("t.bin", &table);
    assert_eq!(scratch.sweep("--suite s.toml", 0).sweeps.len(), 6);
    // This is the last input of the first band.
    table[0xbfff] += 1;
    scratch.write_table("t.bin", &table);
    let report = scratch.sweep("--suite s.toml", 1);
    assert_eq!(report.sweeps.iter().map(|sweep| sweep.findings.tally.counts.failing).sum::<u64>(), 1);
}

#[test]
fn a_growing_tolerance_that_cannot_be_cut_into_bands_is_refused() {
    let scratch = Scratch::new();
    scratch.write_table("t.bin", &exact_table("exp", "f16"));
    for (keys, cause) in [
        ("op = 'exp'; ulp = 1; ulp_per_unit = 2", "a range within -500.0..500.0"),
        ("op = 'exp'; range = '0..1'; ulp_per_unit = 2", "needs `ulp`"),
        ("op = 'exp'; range = '0..1'; ulp = 1; ulp_per_unit = -2", "a positive number"),
        ("op = 'add'; range = '0..1'; ulp = 1; ulp_per_unit = 2", "one float operand"),
    ] {
        scratch.write("s.toml", format!("[[sweep]]\nformat = 'f16'\non = 'cpu'\n{}", keys.replace("; ", "\n")));
        scratch.run("run --suite s.toml").exits(2).complains(cause);
    }
}

mod gpu {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn the_intrinsics_keep_their_documented_bounds() {
        let report = Scratch::new().sweep("--suite f32 --on cuda-approx", 0);
        assert!(report.sweeps.iter().all(|sweep| sweep.status().is_judged()));
        assert!(report.sweeps.iter().filter(|sweep| sweep.label.op == "div").count() == 2);
    }

    /// A flat tolerance of 104 steps would pass this.
    #[test]
    #[ignore = "needs a GPU"]
    fn an_exponential_that_is_eight_steps_off_fails_just_where_its_bound_is_less() {
        let scratch = Scratch::new();
        let subject = "cuda = '__uint_as_float(__float_as_uint(float(exp(double(a)))) + 8)'";
        let keys = "op = 'exp'\nformat = 'f32'\nrange = '4.5..7'\nulp = 2\nulp_per_unit = 1.173";
        scratch.write("s.toml", format!("[[sweep]]\n{keys}\n{subject}"));
        for sweep in scratch.sweep("--suite s.toml", 1).sweeps {
            assert_eq!(sweep.status() == Status::Fail, sweep.label.rule().tolerance < 8, "{}", sweep.label.sweep);
        }
    }
}
