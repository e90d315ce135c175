//! Named scalars, such as the slope of `leaky_relu`, that are the same for every input of a sweep.

use std::fmt;
use std::str::FromStr;

use super::defined::Origin;
use super::formula::Formula;
use super::signature::{RESERVED_NAMES, is_identifier};
use super::{Interface, Op};
use crate::{Error, Result};

/// The names that operands have by default.
const OPERANDS: [&str; 4] = ["a", "b", "c", "x"];
/// The most sweeps that the values of the parameters may make of one.
const MOST_COMBINATIONS: usize = 1024;

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: String,
    /// A kernel holds a scalar in f32. The reference takes the same value, so that the two agree at a threshold.
    pub value: f32,
    /// Whether it was written as an integer, which is then what a Python subject gets.
    pub is_integer: bool,
}

/// One value for each of a sweep's parameters, in the order of their names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parameters(Vec<Parameter>);

/// What an op of the catalogue is when it is given parameters.
pub(super) struct Parametrised {
    /// Each parameter with its default, as `--param` takes it.
    pub defaults: &'static [&'static str],
    pub formula: &'static str,
}

impl FromStr for Parameter {
    type Err = Error;

    /// Reads `NAME=VALUE`.
    fn from_str(text: &str) -> Result<Self> {
        let refuse = |cause: &str| Error::Usage(format!("--param {text}: {cause}"));
        let (name, digits) = text.split_once('=').ok_or_else(|| refuse("expected NAME=VALUE, as in cap=30,50"))?;
        let [name, digits] = [name, digits].map(str::trim);
        let reserved = [OPERANDS, RESERVED_NAMES].concat();
        if !is_identifier(name) || reserved.contains(&name) {
            return Err(refuse(&format!("a name is an identifier other than {}", reserved.join(", "))));
        }
        let is_in_range = |value: &f32| value.is_finite() && (*value != 0.0 || digits.parse() == Ok(0f64));
        let value = digits.parse().ok().filter(is_in_range);
        let value = value.ok_or_else(|| refuse("a value is a decimal number within the range of f32"))?;
        let is_integer = digits.parse::<i32>().is_ok() && digits != "-0";
        Ok(Self { name: name.into(), value, is_integer })
    }
}

impl fmt::Display for Parameter {
    /// This is part of a sweep's name, which baselines are matched by, so it may never change.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { name, value, is_integer } = self;
        if *is_integer { write!(f, "{name}={}", *value as i32) } else { write!(f, "{name}={value:?}") }
    }
}

impl Parameters {
    /// Every combination of the values that some options list, each as `NAME=VALUE,VALUE`. No options give one, which
    /// is empty.
    pub fn combinations(options: &[String]) -> Result<Vec<Self>> {
        let mut all = vec![Self::default()];
        for option in options {
            let mut parts = option.split(',');
            let first: Parameter = parts.next().unwrap_or_default().parse()?;
            if all[0].has(&first.name) {
                return Err(Error::Usage(format!(
                    "--param {0} is given twice; list its values, as in {0}=1,2",
                    first.name
                )));
            }
            let others = parts.map(|value| match value.contains('=') {
                true => Err(Error::Usage(format!("--param {option}: give each name a --param of its own"))),
                false => format!("{}={value}", first.name).parse(),
            });
            let values: Vec<Parameter> = [Ok(first.clone())].into_iter().chain(others).collect::<Result<_>>()?;
            if all.len() * values.len() > MOST_COMBINATIONS {
                return Err(Error::Usage(format!("the values of --param have over {MOST_COMBINATIONS} combinations")));
            }
            all = all.iter().flat_map(|earlier| values.iter().map(|value| earlier.with(value.clone()))).collect();
        }
        Ok(all)
    }

    /// Those among the words of a sweep's variant, from which its range has been cut.
    pub fn in_variant(variant: &str) -> Self {
        Self(variant.split(',').flat_map(str::parse).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Parameter> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn names(&self) -> Vec<&str> {
        self.iter().map(|own| own.name.as_str()).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.iter().any(|own| own.name == name)
    }

    /// These, with another in place of any of its name.
    pub fn with(&self, another: Parameter) -> Self {
        let mut all: Vec<Parameter> = self.iter().filter(|own| own.name != another.name).cloned().collect();
        all.push(another);
        all.sort_by(|first, second| first.name.cmp(&second.name));
        Self(all)
    }

    /// The steps that define them in a formula.
    pub(super) fn steps(&self) -> String {
        self.iter().map(|own| format!("{} = {:?}f; ", own.name, own.value)).collect()
    }

    /// The statements that declare them in C++.
    pub fn constants(&self) -> String {
        let declare = |own: &Parameter| format!("[[maybe_unused]] constexpr float {} = {:?}f;\n", own.name, own.value);
        self.iter().map(declare).collect()
    }
}

impl Op {
    /// The op that a formula defines at these values of its parameters. It must use each of them.
    pub fn defined_at(
        name: &str,
        formula: &str,
        parameters: &Parameters,
        interface: &'static Interface,
    ) -> Result<&'static Self> {
        // An error's column must count in the text that the user wrote.
        let results = Formula::count_results(formula, &interface.operand_names(), &parameters.names())?;
        let named = interface.results.len().max(1);
        if results != named {
            return Err(Error::Usage(format!("the formula has {results} result(s), and {named} is expected")));
        }
        Self::of_text(name, &(parameters.steps() + formula), Origin::User, interface)
    }

    /// An op of the catalogue at these values of its parameters. The others keep their defaults.
    pub fn at(&'static self, given: &Parameters) -> Result<&'static Self> {
        if given.is_empty() {
            return Ok(self);
        }
        let Some(Parametrised { defaults, formula }) = self.parametrised else {
            return Err(Error::Usage(format!("{} has no parameters; write it as a formula, with --define", self.name)));
        };
        let defaults = Parameters(defaults.iter().map(|text| text.parse()).collect::<Result<_>>()?);
        if let Some(Parameter { name, .. }) = given.iter().find(|own| !defaults.has(&own.name)) {
            return Err(Error::Usage(format!(
                "{} has no parameter `{name}`; it has {}",
                self.name,
                defaults.names().join(" and ")
            )));
        }
        let unchanged = defaults.iter().filter(|own| !given.has(&own.name));
        let all = unchanged.fold(given.clone(), |all, own| all.with(own.clone()));
        Self::of_text(self.name, &(all.steps() + formula), Origin::Parameters, Interface::UNNAMED)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(options: &[&str]) -> Result<Vec<String>> {
        let options: Vec<String> = options.iter().map(|&text| text.into()).collect();
        let words = |own: &Parameters| own.iter().map(Parameter::to_string).collect::<Vec<_>>().join(",");
        Ok(Parameters::combinations(&options)?.iter().map(words).collect())
    }

    #[test]
    fn each_combination_has_one_spelling_which_a_variant_gives_back() {
        let all = shown(&["k = 2, -0.50", "eps=0.000001,1.0"]).unwrap();
        assert_eq!(all, ["eps=1e-6,k=2", "eps=1.0,k=2", "eps=1e-6,k=-0.5", "eps=1.0,k=-0.5"]);
        let found = Parameters::in_variant("grad-a,to-f32,eps=1e-6,k=2,a=1,b=-1..1");
        assert_eq!([found], *Parameters::combinations(&["k=2".into(), "eps=1e-6".into()]).unwrap());
    }

    #[test]
    fn a_mistake_is_named() {
        let many = format!("={}1", "1,".repeat(40));
        for (options, cause) in [
            (&["cap"][..], "expected NAME=VALUE"),
            (&["b=1"], "an identifier other than a, b"),
            (&["2k=1"], "an identifier"),
            (&["=1"], "an identifier"),
            (&["k=1,"], "a decimal number"),
            (&["k=1e39"], "within the range of f32"),
            (&["k=1e-50"], "within the range of f32"),
            (&["k=nan"], "within the range of f32"),
            (&["k=1,m=2"], "a --param of its own"),
            (&["k=1", "k=2"], "given twice"),
            (&[&format!("k{many}"), &format!("m{many}")], "over 1024 combinations"),
        ] {
            let message = shown(options).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
