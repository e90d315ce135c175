//! The functions that a matrix names: each op in each format, with each target and rounding.

use super::interface::{Lists, differentiated_place};
use crate::float::{Direction, F32, FORMATS, Format, HALVES, Rounding};
use crate::modules::Matrix;
use crate::reference::{CATALOGUE, Function, Interface, Op};
use crate::{Error, Result};

/// Without any op, they are those of the quick suite.
pub fn functions(matrix: &Matrix) -> Result<Vec<Function>> {
    let functions = match Lists::of(matrix)? {
        Some(lists) => lists.functions(matrix)?,
        None => usual_functions(matrix)?,
    };
    let is_stochastic = matrix.directions.contains(&Direction::Stochastic);
    let none = |test: fn(&Function) -> bool| !functions.iter().any(test);
    let unread = match () {
        _ if is_stochastic && none(|own| own.is_stochastic()) => {
            "--rounding stochastic needs operands of at most 32 bits, and results in a signed float of at most 16"
        }
        _ if !is_stochastic && matrix.rule.rest.random_bits.is_some() => "--random-bits needs --rounding stochastic",
        _ if matrix.saturate && none(|own| own.rounding.saturate) => {
            "--saturate needs a conversion to a small float, or an op in fp8"
        }
        _ => return Ok(functions),
    };
    Err(Error::Usage(unread.into()))
}

/// The functions whose operands are `a`, `b` and `c`, and that have one result.
fn usual_functions(matrix: &Matrix) -> Result<Vec<Function>> {
    // Names that are not ours belong to another module of the matrix.
    let named = matrix.formats.iter().flat_map(|name| Format::named(name));
    let formats: Vec<Format> = if matrix.formats.is_empty() { HALVES.into() } else { named.collect() };
    let targets = if matrix.targets.is_empty() { FORMATS } else { &matrix.targets };
    let directions = if matrix.directions.is_empty() { &[Direction::Nearest] } else { &matrix.directions[..] };
    let is_stochastic = directions.contains(&Direction::Stochastic);
    // Any other direction narrows only the conversions.
    let mut directions_of_ops = vec![Direction::Nearest, Direction::Stochastic];
    directions_of_ops.retain(|own| if is_stochastic { directions.contains(own) } else { *own == Direction::Nearest });
    let ops = ops(matrix)?;

    let converts = ops.iter().any(|op| op.converts());
    let may_cast_ops = (matrix.against.is_some() || is_stochastic) && !converts;
    let casts_result = !matrix.targets.is_empty() && (matrix.formula.is_some() || may_cast_ops);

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
                continue;
            }
            for &direction in &directions_of_ops {
                if casts_result {
                    let rounding = Rounding { direction, saturate: matrix.saturate };
                    for &to in targets {
                        functions
                            .push(Function { to, rounding, ..Function::new(op, format) }.with_formula_if_needed()?);
                    }
                } else {
                    functions.push(rounded(direction).with_formula_if_needed()?);
                }
            }
        }
    }
    functions.retain(|function| function.exists());

    let none = |test: fn(&Function) -> bool| !functions.iter().any(test);
    let unread = match () {
        _ if !matrix.targets.is_empty() && !casts_result && !converts => {
            "--to needs --op convert, --define, --against or --rounding stochastic"
        }
        _ if casts_result && matrix.targets.iter().any(|to| !to.is_result()) => {
            "without --op convert, the format of --to has at most 32 bits, and is not e8m0"
        }
        _ if converts && formats.iter().chain(&matrix.targets).any(|own| !own.is_float() && own.bits == 8) => {
            "convert has no integers of 8 bits; write the conversion as a formula, such as --define x --format f16 --to i8"
        }
        _ if !is_stochastic && !matrix.directions.is_empty() && none(|own| own.op.converts()) => {
            "--rounding needs --op convert, unless it is stochastic"
        }
        _ if matrix.exhaustive && none(|own| own.op.arity() == 3 && own.op.formula().is_none() && !own.is_single()) => {
            "--exhaustive needs --op fma in f16 or bf16; all else is always exhaustive, or has too many inputs"
        }
        _ if functions.is_empty() && !ops.is_empty() && formats.iter().any(|format| format.has_open_cases()) => {
            "fp4, fp6 and e8m0 have only conversions, so no sweep is left; give --op convert and another format to --to"
        }
        _ => return Ok(functions),
    };
    Err(Error::Usage(unread.into()))
}

fn ops(matrix: &Matrix) -> Result<Vec<&'static Op>> {
    let parameters = &matrix.options.parameters;
    let ops: Vec<&Op> = match (&matrix.formula, matrix.arity, &matrix.ops[..]) {
        (_, Some(arity), names) => with_arity(matrix, arity, names)?,
        (None, _, []) if !parameters.is_empty() => return Err(Error::Usage("--param needs --op or --define".into())),
        (None, _, []) => CATALOGUE.iter().filter(|op| op.quick).collect(),
        (None, _, names) => {
            names.iter().flat_map(|name| Op::named(name)).map(|op| op.at(parameters)).collect::<Result<_>>()?
        }
        (Some(formula), _, []) => vec![Op::defined_at(Op::UNNAMED, formula, parameters, Interface::UNNAMED)?],
        (Some(formula), _, [name]) => vec![Op::defined_at(name, formula, parameters, Interface::UNNAMED)?],
        _ => return Err(Error::Usage("--define gives one op, so --op can give it only one name".into())),
    };
    match &matrix.gradient {
        Some(_) if matrix.formula.is_none() && matrix.ops.is_empty() => {
            Err(Error::Usage("--grad needs --op or --define".into()))
        }
        Some(name) => {
            ops.into_iter().map(|op| op.gradient(differentiated_place(Function::new(op, F32), name)?)).collect()
        }
        None => Ok(ops),
    }
}

/// A name keeps its meaning if the catalogue has it with that many operands, and with those parameters.
fn with_arity(matrix: &Matrix, arity: u32, names: &[String]) -> Result<Vec<&'static Op>> {
    let refusal = match () {
        _ if !(1..=3).contains(&arity) => "--arity is 1, 2 or 3",
        _ if matrix.formula.is_some() => "--define has the operands that it names, so it takes no --arity",
        _ if matrix.against.is_none() => "--arity needs --against, since a name alone tells no right result",
        _ if names.is_empty() => "--arity needs a name for the op, with --op",
        _ => {
            let ours = |name| {
                let op = Op::named(name).and_then(|op| op.at(&matrix.options.parameters));
                op.ok().filter(|op| op.arity() == arity)
            };
            return names
                .iter()
                .map(|name| ours(name).map_or_else(|| Op::opaque(name, arity, Interface::UNNAMED), Ok))
                .collect();
        }
    };
    Err(Error::Usage(refusal.into()))
}
