//! Decides whose fault it is that built-in code does not compile.

use crate::{Error, Result};

/// Calls `compile` with the user's `flags`. [`Error::Compile`] means bad input and stops a run, so it is kept only
/// if the code compiles without them. Otherwise the failure becomes one that makes an `error` row.
pub fn compile_built_in<T>(flags: &[String], compile: impl Fn(&[String]) -> Result<T>) -> Result<T> {
    match compile(flags) {
        Err(error @ Error::Compile { .. }) if flags.is_empty() || compile(&[]).is_err() => {
            Err(Error::Unfinished(error.to_string()))
        }
        other => other,
    }
}
