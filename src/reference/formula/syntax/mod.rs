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
use super::graph::{Formula, Graph};
use crate::Result;
use crate::float::{F32, Format};

impl Formula {
    /// Parses a formula whose operands are in `format`.
    pub fn parse(text: &str, format: Format) -> Result<Self> {
        let mut graph = Graph::new(format);
        let whole = graph.read_whole(text, Author::User { rewrite: rewritten }, &[])?;
        let root = graph.regrouped(whole);
        Ok(Self { graph, root })
    }

    /// Parses a formula, and keeps its steps in the order in which they are written.
    pub fn as_written(text: &str) -> Result<Self> {
        let mut graph = Graph::new(F32);
        let root = graph.read_whole(text, Author::User { rewrite: |_, id| id }, &[])?;
        Ok(Self { graph, root })
    }

    /// Gives the error that a formula has whatever the values of its parameters are.
    pub fn check(text: &str, parameters: &[&str]) -> Result<()> {
        Graph::new(F32).read_whole(text, Author::User { rewrite: |_, id| id }, parameters).map(drop)
    }
}
