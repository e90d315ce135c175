//! The functions that a matrix names: each op in each format, with each target and rounding.

use crate::float::{Direction, FORMATS, Format, HALVES, Rounding};
use crate::modules::Matrix;
use crate::reference::{CATALOGUE, Function, Op};
use crate::{Error, Result};

/// Without any op, they are those of the quick suite.
pub fn functions(matrix: &Matrix) -> Result<Vec<Function>> {
    // Names that are not ours belong to another module of the matrix.
    let named = matrix.formats.iter().flat_map(|name| Format::named(name));
    let formats: Vec<Format> = if matrix.formats.is_empty() { HALVES.into() } else { named.collect() };
    let targets = if matrix.targets.is_empty() { FORMATS } else { &matrix.targets };
    let directions = if matrix.directions.is_empty() { &[Direction::Nearest] } else { &matrix.directions[..] };
    let ops = ops(matrix)?;

    let mut functions = Vec::new();
    for &op in &ops {
        for &format in &formats {
            let saturate = matrix.saturate && (op.converts() || format.bits < 16);
            let rounded =
                |direction| Function { rounding: Rounding { direction, saturate }, ..Function::new(op, format) };
            if op.converts() {
                functions.extend(
                    targets.iter().flat_map(|&to| directions.iter().map(move |&way| Function { to, ..rounded(way) })),
                );
            } else {
                functions.push(rounded(Direction::Nearest));
            }
        }
    }
    functions.retain(|function| function.exists());

    let none = |test: fn(&Function) -> bool| !functions.iter().any(test);
    let unread = match () {
        _ if !matrix.targets.is_empty() && !ops.iter().any(|op| op.converts()) => "--to needs --op convert",
        _ if !matrix.directions.is_empty() && none(|own| own.op.converts()) => "--rounding needs --op convert",
        _ if matrix.saturate && none(|own| own.rounding.saturate) => {
            "--saturate needs a conversion to a small float, or an op in fp8"
        }
        _ if matrix.exhaustive && none(|own| own.op.arity() == 3 && !own.is_single()) => {
            "--exhaustive needs --op fma; f64 and pairs of f32 have too many inputs, and all else is always exhaustive"
        }
        _ if functions.is_empty() && !ops.is_empty() && formats.iter().any(|format| format.has_open_cases()) => {
            "fp4, fp6 and e8m0 have only conversions, so no sweep is left; give --op convert and another format to --to"
        }
        _ => return Ok(functions),
    };
    Err(Error::Usage(unread.into()))
}

fn ops(matrix: &Matrix) -> Result<Vec<&'static Op>> {
    Ok(match (&matrix.formula, &matrix.ops[..]) {
        (None, []) => CATALOGUE.iter().filter(|op| op.quick).collect(),
        (None, names) => names.iter().flat_map(|name| Op::named(name)).collect(),
        (Some(formula), []) => vec![Op::defined(Op::UNNAMED, formula)?],
        (Some(formula), [name]) => vec![Op::defined(name, formula)?],
        _ => return Err(Error::Usage("--define gives one op, so --op can give it only one name".into())),
    })
}
