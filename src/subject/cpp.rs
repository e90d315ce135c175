//! A C++ expression, compiled for the host into a batch function on raw bits.

use super::Options;
use super::expression::Expression;
use super::library::Library;
use crate::Result;
use crate::host_compiler::HostBuild;
use crate::ops::{Function, Spelling};
use crate::sweep::Source;

pub fn open(text: &str, function: Function, options: &Options, linkage: Option<&str>) -> Result<Box<dyn Source>> {
    let expression = Expression { function, spelling: Spelling::Native(text.into()) };
    let mut headers = expression.headers(options.include_lines()?);
    headers.push(("ulpsweep/host_types.hpp".into(), include_str!("../../kernels/host_types.hpp").into()));
    let build = HostBuild {
        name: format!("cpp:{text} for {function}"),
        source: include_str!("../../kernels/numeric.cpp").into(),
        headers,
        options: expression.definitions(),
        flags: options.compiler_options(),
    };
    Ok(Box::new(Library::new(build.compile(linkage)?, "ulpsweep_batch", true, function)?))
}
