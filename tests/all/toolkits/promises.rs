//! The nightly suite must ask no more of NVIDIA's approximate functions than their documents promise.

use ulpsweep::float::{Format, HALVES};
use ulpsweep::plan::{Arguments, suite};
use ulpsweep::reference::Function;
use ulpsweep::reference::operand_bits;
use ulpsweep::report::Label;
use ulpsweep::sweep::Domain;

use crate::support::{Scratch, exact_table};

fn nightly(op: &str, subject: &str, format: Format) -> Vec<Label> {
    let plan = suite::load("nightly", Arguments::default()).unwrap().plan().unwrap();
    let labels = plan.iter().map(|planned| planned.sweep.label().clone());
    labels.filter(|label| label.op == op && label.subject == subject && label.format == format.name).collect()
}

/// The host's forms of these functions are the emulation that GPUs before sm_80 get.
#[test]
#[ignore = "needs NVRTC"]
fn the_nightly_waivers_cover_just_what_cudas_emulation_gets_wrong() {
    let mut waivers = suite::load("nightly", Arguments::default()).unwrap().waivers;
    waivers.retain(|waiver| waiver.format.as_deref() != Some("f32"));
    assert_eq!(waivers.len(), 4);
    for (op, function) in [("minimum", "__hmin_nan"), ("maximum", "__hmax_nan")] {
        let arguments = format!("--op {op} --format bf16 --cpp '{function}(a, b)' --range -1e-39..1e-39");
        let report = Scratch::new().sweep(&arguments, 1);
        let [row] = &report.sweeps[0].findings.tally.rows[..] else { panic!("{op} has more than one fault") };
        let range = format!("a={:#06x},b={:#06x}", row.operands[0], row.operands[1]);
        for waiver in waivers.iter().filter(|waiver| waiver.op == op) {
            assert_eq!(waiver.range.clone().map(String::from).as_ref(), Some(&range));
            assert_eq!(waiver.class, row.verdict.class);
        }
    }
}

#[test]
fn lgamma_is_judged_just_where_it_has_a_bound() {
    for format in HALVES {
        let sweeps = nightly("lgamma", "cuda", format);
        let function = Function::named("lgamma", format.name).unwrap();
        let domain = |label: &Label| Domain::new(function, label.numeric.as_ref().unwrap().range.as_ref()).unwrap();
        let domains: Vec<_> = sweeps.iter().map(domain).collect();
        for bits in 0..1 << 16 {
            let is_judged = domains.iter().any(|domain| domain.contains(&operand_bits(&[bits])));
            assert_eq!(is_judged, !(-10.001..=-2.264).contains(&format.decode(bits)), "{bits:#x}");
        }
    }
}

#[test]
fn a_tanh_at_the_edge_of_its_absolute_bound_passes_and_a_worse_one_fails() {
    for (format, exponent) in HALVES.into_iter().zip([-10.987, -8.0]) {
        let sweeps = nightly("tanh", "cuda-approx", format);
        let passes = |table: &[u16]| {
            let scratch = Scratch::new();
            scratch.write_table("t.bin", table);
            sweeps.iter().all(|label| {
                let range = label.numeric.clone().unwrap().range;
                let range = range.map(|range| format!("--range={}", String::from(range))).unwrap_or_default();
                let rule = format!("--ulp {} {} {range}", label.rule().tolerance, label.rule().options().join(" "));
                scratch.run(&format!("run --op tanh --format {} --table t.bin {rule}", format.name)).code == Some(0)
            })
        };
        // For each input, the greatest result that is within `bound` of the true one.
        let too_high_by = |bound: f64| {
            let mut table = exact_table("tanh", format.name);
            for bits in 1..format.infinity() {
                let limit = format.decode(bits).tanh() + bound;
                let nearest = format.round(limit);
                table[bits as usize] = (nearest - u64::from(format.decode(nearest) > limit)) as u16;
            }
            table
        };
        let bound = f64::exp2(exponent);
        assert!(passes(&too_high_by(bound)));
        assert!(!passes(&too_high_by(2.0 * bound)));
        for special in [0, format.infinity(), format.infinity() | format.sign_bit()] {
            let mut table = exact_table("tanh", format.name);
            let right = table[special as usize];
            table[special as usize] = if special == 0 { 0x8000 } else { right - 1 };
            assert!(!passes(&table), "{special:#x}");
        }
    }
}
