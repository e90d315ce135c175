//! The histogram, the distances and the sample of a sweep that keeps few of its rows.

use std::collections::BTreeMap;

use half::bf16;
use ulpsweep::hash::mix;
use ulpsweep::reference::Function;
use ulpsweep::report::{Report, read_table};
use ulpsweep::sweep::{Binade, Direct, Distances, Domain, Engine, Judge, Rule, Slot, Source, StepBucket, Tally};

use crate::support::{Scratch, TRUNCATING_MUL, timeless};

/// A multiply whose results are off by a seeded number of steps, or are NaNs. With two lanes that agree, it goes the slow way.
struct Noisy {
    lanes: usize,
}

fn noisy_result(input: u64) -> u16 {
    let [a, b] = [input >> 16, input].map(|bits| bf16::from_bits(bits as u16));
    let errors = [0, 1, -1, 1, 2, -3, 17, 40];
    match errors.get(mix(input) as usize % 10) {
        Some(&error) => (a * b).to_bits().wrapping_add_signed(error),
        None => 0xffc1,
    }
}

impl Source for Noisy {
    fn code_hash(&self) -> String {
        String::new()
    }

    fn block_len(&self) -> usize {
        1 << 16
    }

    fn placements(&self) -> Vec<String> {
        vec![String::new(); self.lanes]
    }

    fn slot(&self, _: &Domain) -> ulpsweep::Result<Box<dyn Slot + '_>> {
        Ok(Direct::slot(self.lanes, |first, out: &mut [u16]| {
            let len = out.len() / self.lanes;
            out.iter_mut().enumerate().for_each(|(i, out)| *out = noisy_result(first + (i % len) as u64));
            Ok(())
        }))
    }
}

fn noisy_tally(lanes: usize, rule: Rule) -> (Domain, Tally) {
    let function = Function::named("mul", "bf16").unwrap();
    let domain = Domain::new(function, Some(&"a=0x3f7a..0x3f85".parse().unwrap())).unwrap();
    let judge = Judge { function, rule, waivers: Vec::new() };
    let tally = Engine::new(&judge, &domain, &Noisy { lanes }).run(0..domain.tiles(), &|_| ()).unwrap();
    (domain, tally)
}

#[test]
fn counting_in_vectors_equals_judging_each_input() {
    for rule in [Rule { tolerance: 1, ..Rule::default() }, Rule { max_ulp: Some(2.2), ..Rule::default() }] {
        let [fast, plain] = [1, 2].map(|lanes| noisy_tally(lanes, rule).1);
        assert!(fast.truncated() && fast == plain);
    }
}

#[test]
fn the_statistics_are_what_a_loop_over_every_input_gives() {
    let (domain, tally) = noisy_tally(1, Rule { tolerance: 1, ..Rule::default() });
    let function = Function::named("mul", "bf16").unwrap();
    let format = function.to;
    let mut counts: BTreeMap<(Binade, StepBucket), u64> = BTreeMap::new();
    let mut distances = Distances::default();
    for input in (0..domain.tiles()).flat_map(|tile| domain.spans(tile)).flatten() {
        let bits = [noisy_result(input).into(), function.exact(function.operands(input)).unwrap()];
        let [got, want] = bits.map(|bits| format.decode(bits));
        if bits[0] == bits[1] || got.is_nan() && want.is_nan() {
            continue;
        }
        let steps = if got.is_nan() || want.is_nan() { -1 } else { format.steps(bits[0], bits[1]) as i64 };
        *counts.entry((Binade::of(format, input & 0xffff), StepBucket::of(steps))).or_default() += 1;
        if got.is_finite() && want.is_finite() {
            distances.above += u64::from(got.abs() > want.abs());
            distances.below += u64::from(got.abs() < want.abs());
            distances.max_abs = distances.max_abs.max((got - want).abs());
            distances.max_rel = distances.max_rel.max(if want == 0.0 { 0.0 } else { (got - want).abs() / want.abs() });
        }
    }
    let stats = tally.stats.unwrap();
    let mut found = BTreeMap::new();
    for (bin, own) in stats.histogram.iter().filter(|(bin, _)| bin.operand == 1) {
        *found.entry((bin.binade, bin.sort.steps)).or_default() += own.count;
    }
    assert!(found == counts);
    assert_eq!(stats.distances, distances);
}

/// Gives the report of a truncating multiply, having held it to the same in one thread, and to the same in shards.
fn however_it_is_run(scratch: &Scratch, range: &str) -> Report {
    scratch.library("mul.so", TRUNCATING_MUL, &[]);
    let sweep = format!("--op mul --format bf16 --lib ./mul.so:mul:batch --layouts whole --ulp 0 --range {range}");
    let whole = scratch.sweep(&format!("{sweep} --threads 3 --out whole"), 1);
    for shard in 1..=3 {
        scratch.sweep(&format!("{sweep} --threads 1 --shard {shard}/3 --out {shard} --resume"), 1);
    }
    scratch.run("merge 3 1 2 --out merged").exits(1);
    assert!(timeless(scratch.report("merged")) == timeless(whole.clone()));

    #[derive(serde::Deserialize)]
    struct Bin {
        operand: String,
        count: u64,
    }
    let bins: Vec<Bin> = read_table(&scratch.path("merged/histogram.parquet")).unwrap();
    let sums = ["a", "b"].map(|name| bins.iter().filter(|bin| bin.operand == name).map(|bin| bin.count).sum::<u64>());
    assert_eq!(sums, [whole.sweeps[0].findings.tally.counts.differing; 2]);
    whole
}

#[test]
fn the_histogram_adds_up_and_the_sample_is_spread_however_a_sweep_is_run() {
    let scratch = Scratch::new();
    however_it_is_run(&scratch, "a=0x3f81..0x3fbf");

    #[derive(serde::Deserialize)]
    struct Kept {
        a_bits: i64,
        class: String,
        worst: bool,
        sampled: bool,
    }
    let rows: Vec<Kept> = read_table(&scratch.path("whole/mismatches.parquet")).unwrap();
    assert!(rows.iter().all(|row| row.worst || row.sampled));
    let sample: Vec<i64> = rows.iter().filter(|row| row.sampled && row.class == "ulp").map(|row| row.a_bits).collect();
    assert_eq!(sample.len(), 2048);
    assert!((0x3f81..=0x3fbf).all(|a| (10..60).contains(&sample.iter().filter(|&&own| own == a).count())));
}

#[test]
#[ignore = "is slow"]
fn the_histogram_of_a_billion_differences_adds_up_however_the_sweep_is_run() {
    let report = however_it_is_run(&Scratch::new(), "a=0x0000..0xbfff");
    assert!(report.sweeps[0].findings.tally.counts.differing > 1_000_000_000);
}
