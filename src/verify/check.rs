//! What a closure is held to.

use super::subject::Sweepable;
use super::{Judged, JudgedShaped, Swept};
use crate::float::{Direction, Format, Rounding};
use crate::reference::formula::Formula;
use crate::reference::{Declared, Function, Interface, Numbering, Op, Parameters, ShapedDefinition, usual_format};
use crate::sweep::shaped::{Family, Lengths, Setup, Trial};
use crate::sweep::{Class, Domain, Engine, InputRange, Judge, PerSubject, Rule, Stochastic, Tally, Waiver};
use crate::sweep::{attention, products, rows};
use crate::{Error, Result};

/// An op or a formula, with the inputs to try and the error to allow.
///
/// By default every input is tried, as far as [`verify`](super::verify) says. Any two NaNs match, and a result may be one step from the correctly rounded one.
/// Ops that select, compare, round to an integer or convert allow no error.
///
/// ```
/// use half::{bf16, f16};
/// use ulpsweep::{Check, verify};
///
/// let quick_gelu = |x: bf16| bf16::from_f32(x.to_f32() / (1.0 + (-1.702 * x.to_f32()).exp()));
/// verify(Check::formula("x * sigmoid(1.702 * x)").range("-8..8"), quick_gelu).assert_ok();
///
/// verify(Check::op("mul").range("a=1..1.01").ulp(0), |a: f16, b: f16| a * b).assert_ok();
/// verify(Check::op("convert").range("1..1.5"), f16::from_f32).assert_ok();
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Check {
    meaning: Meaning,
    operands: Option<String>,
    per_column: Vec<String>,
    lengths: Option<String>,
    multiple_of: Option<u32>,
    is_exhaustive: bool,
    range: Option<String>,
    ulp: Option<u32>,
    rule: Rule,
    compute_type: Option<String>,
    rounding: Rounding,
    waivers: Vec<Waived>,
}

#[derive(Clone, Debug)]
struct Waived {
    class: Class,
    range: String,
}

#[derive(Clone, Debug)]
enum Meaning {
    Op(String),
    Formula(String),
}

impl From<&str> for Check {
    fn from(op: &str) -> Self {
        Self::op(op)
    }
}

impl Check {
    fn new(meaning: Meaning) -> Self {
        Self {
            meaning,
            operands: None,
            per_column: Vec::new(),
            lengths: None,
            multiple_of: None,
            is_exhaustive: false,
            range: None,
            ulp: None,
            rule: Rule::default(),
            compute_type: None,
            rounding: Rounding::default(),
            waivers: Vec::new(),
        }
    }

    /// An op of the catalogue, such as `exp`, `pow` or `fma`. `convert` goes from the closure's operand type to its
    /// result type.
    pub fn op(name: &str) -> Self {
        Self::new(Meaning::Op(name.into()))
    }

    /// A formula in `x`, such as `x * sigmoid(1.702 * x)`.
    pub fn formula(text: &str) -> Self {
        Self::new(Meaning::Formula(text.into()))
    }

    /// Names the operands of the formula, in the order of the closure's arguments: `q,scale`. Their formats are those of
    /// the closure's types. More than three operands need names.
    ///
    /// ```
    /// use half::f16;
    /// use ulpsweep::{Check, verify};
    ///
    /// let dequantise = |q: i8, scale: f16| f16::from_f32(f32::from(q) * scale.to_f32());
    /// verify(Check::formula("q * scale").operands("q,scale"), dequantise).assert_ok();
    /// ```
    pub fn operands(self, names: &str) -> Self {
        Self { operands: Some(names.into()), ..self }
    }

    /// Tries only these lengths of a row, inner dimensions of a product, or numbers of keys: `1..512,4096`.
    ///
    /// ```
    /// use half::bf16;
    /// use ulpsweep::{Check, verify};
    ///
    /// let sum = |row: &[bf16], out: &mut [bf16]| out[0] = bf16::from_f32(row.iter().map(|x| x.to_f32()).sum());
    /// verify(Check::op("sum").lengths("1..40"), sum).assert_ok();
    /// ```
    pub fn lengths(self, lengths: &str) -> Self {
        Self { lengths: Some(lengths.into()), ..self }
    }

    /// Makes each length, and each number of rows, columns or queries, a multiple of this.
    pub fn multiple_of(self, step: u32) -> Self {
        Self { multiple_of: Some(step), ..self }
    }

    /// Tries every pair of factors in a formula of a matrix product, as `matmul` does by default.
    pub fn exhaustive(self) -> Self {
        Self { is_exhaustive: true, ..self }
    }

    /// Says that all rows share this operand, as they share a weight.
    pub fn per_column(mut self, operand: &str) -> Self {
        self.per_column.push(operand.into());
        self
    }

    /// Tries only these inputs: `finite`, `-8..8`, `0x3c00..0x3fff` or `a=0..1,b=2..4`. Both ends are included.
    pub fn range(self, range: &str) -> Self {
        Self { range: Some(range.into()), ..self }
    }

    /// Allows a result to be this many representable values from the correctly rounded one.
    pub fn ulp(self, steps: u32) -> Self {
        Self { ulp: Some(steps), ..self }
    }

    /// Also allows a finite result to be this far from the correctly rounded one.
    pub fn atol(mut self, distance: f64) -> Self {
        self.rule.atol = Some(distance);
        self
    }

    /// Also allows a finite result to be within `atol + rtol * |want|` of the correctly rounded one.
    pub fn rtol(mut self, share: f64) -> Self {
        self.rule.rtol = Some(share);
        self
    }

    /// In place of [`Check::ulp`], allows this error against the unrounded true value, such as 0.51.
    pub fn max_ulp(mut self, ulp: f64) -> Self {
        self.rule.max_ulp = Some(ulp);
        self
    }

    /// Also allows a result that working the formula out in this type could give, as where its terms cancel. The type
    /// is `f32`, `f16`, `bf16`, `f64`, or a number of significant bits.
    pub fn compute_type(self, name: &str) -> Self {
        Self { compute_type: Some(name.into()), ..self }
    }

    /// Lets each chance of a stochastic rounding be off by 2 to the power of minus `bits`, as it is with that many random
    /// bits. The default is 20.
    pub fn random_bits(mut self, bits: u32) -> Self {
        self.rule.random_bits = Some(bits);
        self
    }

    /// Takes +0 and -0 for the same.
    pub fn any_zero(mut self) -> Self {
        self.rule.zero_any = true;
        self
    }

    /// Lets the failures of one class pass in a range of inputs. The range `0x0..` has every input.
    pub fn waive(mut self, class: Class, range: &str) -> Self {
        self.waivers.push(Waived { class, range: range.into() });
        self
    }

    /// Allows subnormal inputs to be read as zero, and subnormal results to be flushed.
    pub fn ftz(mut self) -> Self {
        self.rule.ftz = true;
        self
    }

    /// Says which way a conversion is meant to round. Any op or formula may round stochastically too.
    pub fn rounding(mut self, direction: Direction) -> Self {
        self.rounding.direction = direction;
        self
    }

    /// Says that a conversion, or an op in fp8, is meant to clamp to the greatest finite value.
    pub fn saturate(mut self) -> Self {
        self.rounding.saturate = true;
        self
    }

    pub(super) fn run(self, subject: Sweepable, subject_name: &str) -> Result<Swept> {
        let started = std::time::Instant::now();
        self.rule.refuse_both(self.ulp.is_some_and(|steps| steps > 0))?;
        let rule = Rule { compute_type: self.compute_type.as_deref().map(str::parse).transpose()?, ..self.rule };
        let range: Option<InputRange> = self.range.as_deref().map(str::parse).transpose()?;
        let family = self.family();
        if self.is_exhaustive && family.is_none_or(|own| !own.has_pairs) {
            return Err(Error::Usage("Check::exhaustive is for a formula of a matrix product".into()));
        }
        let (judged, tally) = match family {
            Some(family) => self.sweep_shaped(family, subject, rule, range.clone())?,
            None => self.sweep_elements(subject, rule, range.as_ref())?,
        };
        Ok(Swept {
            subject: subject_name.into(),
            #[cfg(feature = "full")]
            waived_ranges: self.waivers.into_iter().map(|waived| waived.range).collect(),
            judged,
            range,
            tally,
            seconds: started.elapsed().as_secs_f64(),
        })
    }

    /// It is `None` for an elementwise function.
    fn family(&self) -> Option<&'static Family> {
        let named = match &self.meaning {
            Meaning::Op(name) => {
                let families = [&products::FAMILY, &attention::FAMILY, &rows::FAMILY];
                families.into_iter().find(|own| (own.ops)().contains(&Op::canonical_name(name)))
            }
            Meaning::Formula(text) if Formula::is_of_product(text) => Some(&products::FAMILY),
            Meaning::Formula(text) => Formula::is_of_rows(text).then_some(&rows::FAMILY),
        };
        let has_shape = self.lengths.is_some() || self.multiple_of.is_some() || !self.per_column.is_empty();
        named.or(has_shape.then_some(&rows::FAMILY))
    }

    /// `op` is the name to use in an error.
    fn waivers(&self, op: &str, numbering: Numbering) -> Result<Vec<Waiver>> {
        let waiver = |(index, Waived { class, range }): (usize, &Waived)| {
            let inputs = Domain::whole(op, numbering, Some(&range.parse()?), u64::MAX)?;
            Ok(Waiver { index, inputs, class: class.waivable()?, max_steps: None })
        };
        self.waivers.iter().enumerate().map(waiver).collect()
    }

    fn sweep_elements(&self, subject: Sweepable, rule: Rule, range: Option<&InputRange>) -> Result<(Judged, Tally)> {
        let function = self.function(&subject)?;
        let rule = rule.with_tolerance(self.ulp, function).fitting(function)?.checked()?;
        let domain = Domain::new(function, range)?.not_empty()?;
        let function = function.numbered(domain.numbering());
        let judge = Judge { function, rule, waivers: self.waivers(function.op.name, function.numbering())? };
        let source = subject.into_source(function);
        let engine = Engine::new(&judge, &domain, &*source);
        let Stochastic { tally, frequencies } = match function.is_stochastic() {
            true => engine.run_stochastic(&|_| ())?,
            false => Stochastic { tally: engine.run(0..domain.tiles(), &|_| ())?, frequencies: Default::default() },
        };
        Ok((Judged::Elements { judge: Box::new(judge), domain: Box::new(domain), frequencies }, tally))
    }

    fn sweep_shaped(
        &self,
        family: &'static Family,
        closure: Sweepable,
        rule: Rule,
        range: Option<InputRange>,
    ) -> Result<(Judged, Tally)> {
        let formats = closure.operands.clone()?;
        let (name, formula) = match &self.meaning {
            Meaning::Op(name) => (Op::canonical_name(name), None),
            Meaning::Formula(text) => (Op::UNNAMED.into(), Some(text.clone())),
        };
        let format = usual_format(&formats);
        let definition = ShapedDefinition {
            name,
            formula,
            format,
            operands: self.interface(&formats)?.operands.iter().map(|&own| own.into()).collect(),
            per_column: self.per_column.clone(),
            results: Vec::new(),
            target: Some(closure.result.clone()?).filter(|&to| to != format || !to.is_float()),
            saturate: self.rounding.saturate,
            parameters: Parameters::default(),
            gradient: None,
        };
        let lengths = Lengths::new(self.lengths.as_deref(), self.multiple_of)?;
        let setup = Setup {
            definition,
            lengths,
            range,
            rule: rule.checked()?,
            steps: self.ulp,
            is_exhaustive: self.is_exhaustive,
        };
        let check = (family.checks)(&setup)?.swap_remove(0);
        let function = check.function();
        let is_of_rows = family.name == rows::FAMILY.name;
        let takes_its_arrays = closure.takes_slices && function.signature.arrays().len() == formats.len() + 1;
        let takes_its_shape = closure.family == (!is_of_rows).then_some(family.name);
        if !takes_its_arrays || !takes_its_shape || self.rounding.direction != Direction::Nearest {
            let what = if is_of_rows { "the slices of one row" } else { "its shape and its slices" };
            let signature = function.signature;
            return Err(Error::Usage(format!(
                "{function} needs a closure over {what} that rounds to nearest, as {signature}"
            )));
        }
        let coverage = check.coverage();
        let waivers = self.waivers(&setup.definition.name, coverage.reported)?;
        let trial = Trial { subjects: PerSubject { subject: &closure, against: None }, waivers: &waivers };
        let tally = check.run(trial, 0..coverage.tiles, &|_| ())?;
        let accumulation = check.measure_accumulation(&closure)?;
        Ok((Judged::Shaped(Box::new(JudgedShaped { family, setup, check, waivers, accumulation })), tally))
    }

    /// The names and formats of the operands, if they are not `a`, `b` and `c` in one format.
    fn interface(&self, formats: &[Format]) -> Result<&'static Interface> {
        let is_formula = matches!(self.meaning, Meaning::Formula(_));
        let is_usual = formats.iter().all(|&own| own == formats[0]) && (formats[0].is_float() || !is_formula);
        let names = match &self.operands {
            Some(names) => Declared::list("Check::operands", names)?,
            None if is_usual && formats.len() <= 3 => return Ok(Interface::UNNAMED),
            None if formats.len() <= 3 => Declared::by_default(formats.len()),
            None => {
                return Err(Error::Usage("more than three operands need names; give them with Check::operands".into()));
            }
        };
        let operands: Vec<Declared> = names.iter().zip(formats).map(|(own, &format)| own.or_format(format)).collect();
        if names.len() != formats.len() || operands.iter().zip(formats).any(|(own, &format)| own.format != Some(format))
        {
            let taken: Vec<&str> = formats.iter().map(|format| format.name).collect();
            let given = Declared::text(&names);
            return Err(Error::Usage(format!("the operands are {given}, and the closure takes {}", taken.join(","))));
        }
        Interface::new(&operands, &[], 0)
    }

    /// The op on the closure's formats, if the closure has the shape of that op.
    fn function(&self, subject: &Sweepable) -> Result<Function> {
        if subject.family.is_some() {
            return Err(Error::Usage("the closure takes a shape, which an elementwise op does not have".into()));
        }
        let formats = subject.operands.clone()?;
        let interface = self.interface(&formats)?;
        let op = match &self.meaning {
            Meaning::Op(name) => Op::named(&Op::canonical_name(name))?.with_interface(interface)?,
            Meaning::Formula(text) => Op::defined_at(Op::UNNAMED, text, &Parameters::default(), interface)?,
        };
        let to = subject.result.clone()?;
        let usual = Function::new(op, usual_format(&formats));
        let has_any_result =
            op.converts() || interface != Interface::UNNAMED || matches!(self.meaning, Meaning::Formula(_));
        let function = Function { to: if has_any_result { to } else { usual.to }, rounding: self.rounding, ..usual }
            .with_formula_if_needed()?;
        let refusal = if op.arity() as usize != formats.len() {
            format!("{} takes {} operand(s), and the closure takes {}", op.name, op.arity(), formats.len())
        } else if function.to != to {
            format!("{function} gives {}, and the closure gives {}", function.to.name, to.name)
        } else if !function.exists() {
            format!("there is no reference for {function} with this rounding")
        } else {
            return Ok(function);
        };
        Err(Error::Usage(refusal))
    }
}
