//! Runs the f32 reference on all 2^32 inputs of each op of one operand, and tells of those that it cannot decide.
//!
//! Usage: `cargo run --release --no-default-features --example find_f32_hard_cases [OP...] > hard.tsv`
//!
//! It prints the op, the operand and the result of each input that needed more precision than f64's.
//! `scripts/make_golden_f32.py` takes that list. An op that is a formula has no such list, and is only decided.
//!
//! With `STRIDE=N` it takes only one run of 4,096 inputs in N. Up to 2,048, that still meets every binade.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Instant;

use rayon::prelude::*;
use ulpsweep::Result;
use ulpsweep::float::F32;
use ulpsweep::reference::{CATALOGUE, Cell, Function, Level, Op, operand_bits, single};

const RUN_INPUTS: usize = 4096;
/// An undecided input is slow, so the search of an op ends when this many runs have had one.
const MOST_UNDECIDED: usize = 16;

fn main() -> Result<ExitCode> {
    let stride = std::env::var("STRIDE").map_or(1, |text| text.parse().expect("STRIDE is a positive integer"));
    let named = std::env::args().skip(1).map(|name| Op::named(&name)).collect::<Result<Vec<_>>>()?;
    let ops = if named.is_empty() { CATALOGUE.iter().collect() } else { named };
    let mut exit = ExitCode::SUCCESS;
    // A predicate's result is never rounded.
    for op in ops.into_iter().filter(|op| op.arity() == 1 && !op.converts() && !op.predicate) {
        let started = Instant::now();
        let Search { hard, undecided } = search(op, stride);
        for (input, result) in &hard {
            println!("{}\t{input:08x}\t{result:08x}", op.name);
        }
        let verdict = if undecided.is_empty() { "all decided" } else { "NOT all decided" };
        eprintln!("{}: {verdict}, {} hard, {:.2} s", op.name, hard.len(), started.elapsed().as_secs_f64());
        for error in &undecided {
            eprintln!("    {error}");
            exit = ExitCode::FAILURE;
        }
    }
    Ok(exit)
}

struct Search {
    /// The result of each hard case, by its input.
    hard: BTreeMap<u64, u32>,
    /// Each names the first undecided input of a run.
    undecided: Vec<ulpsweep::Error>,
}

fn search(op: &'static Op, stride: usize) -> Search {
    let function = Function::new(op, F32);
    let level = Level::best();
    let hard = Mutex::new(BTreeMap::new());
    let plain = |input| {
        let result = function.exact(operand_bits(&[input]))? as u32;
        if single::is_hard(op, input) {
            hard.lock().expect("no thread has panicked").insert(input, result);
        }
        Ok(result)
    };
    let fill = |results: &mut [u32; RUN_INPUTS], run: usize| {
        let first = (run * RUN_INPUTS) as u64;
        match op.formula() {
            Some(_) => u32::check(function, level, first, &[0; RUN_INPUTS], results).map(drop),
            None => single::fill(op, first, results, &plain),
        }
    };
    let runs = (0..function.numbering().inputs() as usize / RUN_INPUTS).into_par_iter().step_by(stride);
    let undecided = runs.map_with([0; RUN_INPUTS], fill).filter_map(Result::err).take_any(MOST_UNDECIDED).collect();
    Search { hard: hard.into_inner().expect("no thread has panicked"), undecided }
}
