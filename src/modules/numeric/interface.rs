//! The functions of a matrix whose operands or results have names or formats of their own.

use crate::float::{Direction, Format, Rounding};
use crate::modules::Matrix;
use crate::reference::formula::Formula;
use crate::reference::{Declared, Function, Interface, MOST_OPERANDS, Op, arity_of};
use crate::{Error, Result};

/// The operands and the results as the user listed them, with the defaults of their names filled in.
pub struct Lists {
    /// It is empty if they are `a`, `b` and `c`, in one format.
    operands: Vec<Declared>,
    results: Vec<Declared>,
}

fn refuse<T>(cause: impl Into<String>) -> Result<T> {
    Err(Error::Usage(cause.into()))
}

impl Lists {
    /// It is `None` if the matrix has only the usual operands, and one result.
    pub fn of(matrix: &Matrix) -> Result<Option<Self>> {
        let parameters = &matrix.options.parameters;
        let mut operands = matrix.operands.clone();
        let mut results = matrix.results.clone();
        if let Some(own) = operands.iter().chain(&results).find(|own| parameters.has(&own.name)) {
            return refuse(format!("`{}` is a parameter, so it cannot name an operand or a result too", own.name));
        }
        if let Some(formula) = &matrix.formula {
            let names: Vec<&str> = operands.iter().map(|own| own.name.as_str()).collect();
            let count = Formula::count_results(formula, &names, &parameters.names())?;
            if count > MOST_OPERANDS {
                return refuse(format!("the formula has {count} results; the most is {MOST_OPERANDS}"));
            } else if results.is_empty() && count > 1 {
                results = (0..count).map(|place| Declared { name: format!("out{place}"), format: None }).collect();
            } else if results.len().max(1) != count {
                return refuse(format!("the formula has {count} result(s), and --results names {}", results.len()));
            }
            let is_integer = |name: &String| Format::named(name).is_ok_and(|format| !format.is_float());
            if operands.is_empty() && matrix.formats.iter().any(is_integer) {
                operands = Declared::by_default(arity_of(formula) as usize);
            }
        }
        Ok((!operands.is_empty() || !results.is_empty()).then_some(Self { operands, results }))
    }

    /// The results of one call are next to each other, in order.
    pub fn functions(&self, matrix: &Matrix) -> Result<Vec<Function>> {
        self.check(matrix)?;
        let targets =
            if matrix.targets.is_empty() { vec![None] } else { matrix.targets.iter().copied().map(Some).collect() };
        let directions = if matrix.directions.is_empty() { &[Direction::Nearest] } else { &matrix.directions[..] };
        let mut functions = Vec::new();
        for format in matrix.formats_of(&self.operands)? {
            for &target in &targets {
                for &direction in directions {
                    functions.extend(self.of_one_call(matrix, format, target, direction)?);
                }
            }
        }
        Ok(functions)
    }

    fn check(&self, matrix: &Matrix) -> Result<()> {
        let is_directed = |direction: &Direction| !matches!(direction, Direction::Nearest | Direction::Stochastic);
        let has_format =
            |own: &Declared| own.format.is_some() || self.operands.iter().any(|operand| operand.name == own.name);
        refuse(match () {
            _ if matrix.formula.is_none() && matrix.ops.len() != 1 => {
                "--operands and --results need --define or one --op"
            }
            _ if matrix.ops.len() > 1 => "--define gives one op, so --op can give it only one name",
            _ if matrix.arity.is_some() => "--operands says how many operands there are, in place of --arity",
            _ if matrix.exhaustive => "--exhaustive needs --op fma, with neither --operands nor --results",
            _ if matrix.directions.iter().any(is_directed) => "--rounding needs --op convert, unless it is stochastic",
            _ if !matrix.targets.is_empty() && !self.results.is_empty() && self.results.iter().all(has_format) => {
                "every result has its own format or that of its operand, so --to has none to give"
            }
            _ if matrix.gradient.is_some() && !self.results.is_empty() => {
                "--grad needs one result, and takes no --results"
            }
            _ => return Ok(()),
        })
    }

    /// A function for each result. `format` is for the operands that have none, and `target` for the results.
    fn of_one_call(
        &self,
        matrix: &Matrix,
        format: Format,
        target: Option<Format>,
        direction: Direction,
    ) -> Result<Vec<Function>> {
        let operands: Vec<Declared> = self.operands.iter().map(|own| own.or_format(format)).collect();
        let by_default = Declared::by_default(matrix.formula.as_deref().map_or(3, arity_of) as usize);
        let named = if operands.is_empty() { &by_default } else { &operands };
        let named: Vec<Declared> = named.iter().map(|own| own.or_format(format)).collect();
        let results = self.results.iter().map(|own| own.as_result(&named, target.unwrap_or(format)));
        let results: Vec<Declared> = results.collect::<Result<_>>()?;

        let mut functions = Vec::new();
        for place in 0..results.len().max(1) {
            let mut function = Function::new(op(matrix, Interface::new(&operands, &results, place)?)?, format);
            if let Some(name) = &matrix.gradient {
                let by = differentiated_place(function, name)?;
                function = Function { op: function.op.gradient(by)?, to: function.signature().format(by), ..function };
            }
            function.to = results.get(place).and_then(|own| own.format).or(target).unwrap_or(function.to);
            // A wider result or an integer beside the stochastic ones is rounded to nearest.
            let direction = if function.to.is_small() { direction } else { Direction::Nearest };
            function.rounding = Rounding { direction, saturate: matrix.saturate && function.to.is_small() };
            functions.push(with_reference(function)?);
        }
        Ok(functions)
    }
}

fn op(matrix: &Matrix, interface: &'static Interface) -> Result<&'static Op> {
    let parameters = &matrix.options.parameters;
    let name = matrix.ops.first().map_or(Op::UNNAMED, String::as_str);
    if let Some(formula) = &matrix.formula {
        return Op::defined_at(name, formula, parameters, interface);
    }
    let ours = Op::named(name).and_then(|op| op.at(parameters)?.with_interface(interface));
    // Against another subject, any name will do.
    match interface.operands.len() as u32 {
        arity if ours.is_err() && arity > 0 && matrix.against.is_some() => Op::opaque(name, arity, interface),
        _ => ours,
    }
}

/// The place of the operand that `--grad` names.
pub fn differentiated_place(function: Function, name: &str) -> Result<usize> {
    let signature = function.signature();
    // The default names may be typed in any case, and `x` is `a`, as it is in a formula.
    let by_default = || signature.place_of(&name.to_lowercase().replace('x', "a"));
    match if signature.interface.operands.is_empty() { by_default() } else { signature.place_of(name) } {
        Some(place) if signature.format(place).is_float() => Ok(place),
        Some(_) => refuse(format!("`{name}` is an integer, and has no gradient")),
        None => refuse(format!("{} has no operand {name}", function.op.name)),
    }
}

fn with_reference(function: Function) -> Result<Function> {
    match function.signature().operands().find(|own| !own.format.is_operand()) {
        _ if function.exists() => Ok(function),
        Some(operand) => refuse(format!("`{operand}` cannot be an operand of a formula, which takes 8, 16 or 32 bits")),
        None => refuse(format!(
            "there is no reference for {} to {}; a result has at most 32 bits, and is not e8m0",
            function, function.to.name
        )),
    }
}
