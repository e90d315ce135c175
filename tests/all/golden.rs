//! The exact reference against MPFR's answers. `scripts/make_golden.py` makes the same inputs.

use rayon::prelude::*;
use ulpsweep::float::{Direction, FORMATS, Format, Rounding, power_of_two};
use ulpsweep::hash::mix;
use ulpsweep::reference::{CATALOGUE, Function, Op, operand_bits};

use crate::support::{exact_table, tsv};

pub fn digest<T: bytemuck::Pod>(results: &[T]) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(bytemuck::cast_slice(results)))
}

/// Each function must have its row in the file, and the file no other.
#[track_caller]
fn check(file: &str, functions: impl Iterator<Item = Function>, row: impl Fn(Function) -> Vec<String> + Send + Sync) {
    let golden = tsv(file);
    let functions = functions.filter(|function| function.exists()).collect::<Vec<_>>();
    assert_eq!(golden.len(), functions.len());
    let wrong: Vec<_> = functions.into_par_iter().map(row).filter(|row| !golden.contains(row)).collect();
    assert!(wrong.is_empty(), "{wrong:?}");
}

/// Each op whose number of operands passes `arity`, in each small format. Conversions are left out.
fn functions(arity: fn(u32) -> bool) -> impl Iterator<Item = Function> {
    let ops = CATALOGUE.iter().filter(move |op| arity(op.arity()) && !op.converts());
    let small = || FORMATS.iter().filter(|format| format.has_ops());
    ops.flat_map(move |op| small().map(move |&format| Function::new(op, format)))
}

#[test]
fn every_one_operand_table_is_mpfrs() {
    check("golden/unary.tsv", functions(|arity| arity == 1), |Function { op, format, .. }| {
        vec![op.name.into(), format.name.into(), digest(&exact_table(op.name, format.name))]
    });
}

#[test]
fn special_and_seeded_inputs_give_mpfrs_results() {
    check("golden/samples.tsv", functions(|arity| arity > 1), |function| {
        let format = function.format;
        let arity = function.op.arity();
        let normal = 1 << format.mantissa_bits();
        let numbers = [0.5, 1.0, 1.5, 2.0, 3.0].map(|x| format.round(x));
        let specials =
            [&[0, 1, normal - 1, normal], &numbers[..], &[format.max_finite(), format.infinity(), format.nan()]];
        let signed: Vec<u64> =
            specials.concat().into_iter().flat_map(|bits| [bits, bits | format.sign_bit()]).collect();
        // The grid is every tuple of the special values: `i` is read as a number with one digit for each operand.
        let grid = (0..signed.len().pow(arity))
            .map(|i| [1, 2, 3].map(|k| signed[i / signed.len().pow(arity.saturating_sub(k)) % signed.len()]));
        let seeded = (1..=20_000).map(|i| [0, 16, 32].map(|shift| (mix(i) >> shift) % format.patterns()));
        let results: Vec<u16> =
            grid.chain(seeded).map(|operands| function.exact(operand_bits(&operands)).unwrap() as u16).collect();
        vec![function.op.name.into(), format.name.into(), digest(&results)]
    });
}

/// The source's patterns at each value of the target and at each tie, with their neighbours, in both signs.
fn boundaries(from: Format, to: Format) -> Vec<u64> {
    let mut values: Vec<f64> = (0..=to.max_finite()).map(|bits| to.decode(bits)).collect();
    values.push(to.decode(to.max_finite()) + power_of_two(to.max_exponent() - to.mantissa_bits() as i32));
    let points = values.windows(2).flat_map(|pair| [pair[0], pair[0].midpoint(pair[1])]).chain(values.last().copied());
    let centres: Vec<u64> = match from.is_float() {
        true => points.chain([f64::INFINITY]).flat_map(|x| [from.round(x), from.round(-x)]).collect(),
        false => points
            .filter(|x| *x < 2f64.powi(32) && x.fract() == 0.0)
            .flat_map(|x| [x as u64, -x as i64 as u64])
            .collect(),
    };
    let mask = u64::MAX >> (64 - from.bits);
    centres.into_iter().flat_map(|centre| [-1, 0, 1].map(|step| centre.wrapping_add_signed(step) & mask)).collect()
}

/// Every conversion that has a reference, in every rounding.
pub fn conversions() -> impl Iterator<Item = Function> {
    let directions = [Direction::Nearest, Direction::Zero, Direction::Up, Direction::Down];
    let roundings = directions.map(|direction| [false, true].map(|saturate| Rounding { direction, saturate })).concat();
    let op = Op::named("convert").unwrap();
    let mut all = Vec::new();
    for &format in FORMATS {
        for &to in FORMATS {
            all.extend(roundings.iter().map(|&rounding| Function { to, rounding, ..Function::new(op, format) }));
        }
    }
    all.into_iter().filter(|function| function.exists())
}

#[test]
fn conversions_give_mpfrs_results_at_every_boundary_in_every_direction() {
    check("golden/conversions.tsv", conversions(), |function| {
        let Function { format, to, rounding, .. } = function;
        let inputs = if format.bits > 16 { boundaries(format, to) } else { (0..format.patterns()).collect() };
        let results: Vec<u32> =
            inputs.into_iter().map(|bits| function.exact(operand_bits(&[bits])).unwrap() as u32).collect();
        let Rounding { direction, saturate } = rounding;
        vec![format.name.into(), to.name.into(), direction.to_string(), saturate.to_string(), digest(&results)]
    });
}
