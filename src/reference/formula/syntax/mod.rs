//! Turns the text of a formula into a graph. A user's formula is also rewritten and regrouped, which keeps its value.

mod libraries;
mod names;
mod parse;
mod regroup;
mod rewrite;
mod steps;

pub use self::names::Callee;
use self::parse::Author;
pub use self::parse::parse;
use self::rewrite::rewritten;
#[cfg(test)]
pub use self::{names::CALLEES, rewrite::REWRITES};
use super::graph::{Formula, Graph, Id, RowOp};
use crate::float::{F32, Format};
use crate::{Error, Result};

/// How a formula's text is to be read.
#[derive(Default)]
pub struct Reading {
    /// The names of its operands. It is empty if they are `a`, `b` and `c`.
    pub operands: Vec<&'static str>,
    /// The place of the result that is wanted.
    pub result: usize,
}

impl Reading {
    fn read(&self, text: &str, graph: &mut Graph, rewrite: fn(&mut Graph, Id) -> Id) -> Result<Id> {
        let results = graph.read_whole(text, Author::User { rewrite }, &self.operands, &[])?;
        results.get(self.result).copied().ok_or_else(|| Error::Usage("the formula has too few results".into()))
    }
}

impl Formula {
    /// Parses a formula in `a`, `b` and `c`, which are in `format`.
    pub fn parse(text: &str, format: Format) -> Result<Self> {
        Self::parse_as(text, format, &Reading::default())
    }

    pub fn parse_as(text: &str, format: Format, reading: &Reading) -> Result<Self> {
        let mut graph = Graph::new(format);
        let whole = reading.read(text, &mut graph, rewritten)?;
        let root = graph.regrouped(whole);
        Ok(Self { graph, root })
    }

    /// Parses a formula, and keeps its steps in the order in which they are written.
    pub fn as_written(text: &str, reading: &Reading) -> Result<Self> {
        let mut graph = Graph::new(F32);
        let root = reading.read(text, &mut graph, |_, id| id)?;
        Ok(Self { graph, root })
    }

    /// Parses a formula of whole rows, as it is written. Gives its graph and its results.
    ///
    /// The text must use each of `parameters`, which all stand for 1.
    pub fn of_rows(text: &str, operands: &[&str], parameters: &[&str]) -> Result<(Graph, Vec<Id>)> {
        let mut graph = Graph::new(F32);
        let results = graph.read_whole(text, Author::UserOfRows, operands, parameters)?;
        Ok((graph, results))
    }

    /// As [`Formula::of_rows`], for a formula of a matrix product.
    pub fn of_product(text: &str, operands: &[&str], parameters: &[&str]) -> Result<(Graph, Vec<Id>)> {
        let mut graph = Graph::new(F32);
        let results = graph.read_whole(text, Author::UserOfProduct, operands, parameters)?;
        Ok((graph, results))
    }

    /// Whether a text calls a row op, or uses the length `n` without defining it as a step. The text need not parse.
    pub fn is_of_rows(text: &str) -> bool {
        let mut defines_n = false;
        words(text).any(|Word { name, rest }| {
            defines_n |= name == "n" && rest.starts_with('=') && !rest.starts_with("==");
            name == "n" && !defines_n || rest.starts_with('(') && RowOp::named(name).is_some()
        })
    }

    /// Whether a text calls `dot`. The text need not parse.
    pub fn is_of_product(text: &str) -> bool {
        words(text).any(|Word { name, rest }| name == "dot" && rest.starts_with('('))
    }

    /// How many results a formula has, or the error that it has whatever the values of its parameters are.
    pub fn count_results(text: &str, operands: &[&str], parameters: &[&str]) -> Result<usize> {
        Ok(Graph::new(F32).read_whole(text, Author::User { rewrite: |_, id| id }, operands, parameters)?.len())
    }
}

/// A name or a number of a text, without the name of its library.
struct Word<'a> {
    name: &'a str,
    /// The text after it, which does not start with a space.
    rest: &'a str,
}

fn words(mut rest: &str) -> impl Iterator<Item = Word<'_>> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_.".contains(c);
    std::iter::from_fn(move || {
        let start = rest.find(is_in_name)?;
        let length = rest[start..].find(|c| !is_in_name(c)).unwrap_or(rest.len() - start);
        let name = libraries::without_library(&rest[start..start + length]);
        rest = rest[start + length..].trim_start();
        Some(Word { name, rest })
    })
}
