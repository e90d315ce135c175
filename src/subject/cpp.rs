//! A C++ expression, compiled for the host into a batch function on raw bits.
//!
//! It gets our own half types wherever it compiles with them, so that its results do not depend on what is installed.
//! Only an expression that needs more of CUDA is compiled against CUDA's headers.

use super::Options;
use super::expression::Expression;
use super::library::Library;
use crate::cuda::Toolkit;
use crate::host_compiler::{HostBuild, cuda_headers};
use crate::ops::{Function, Spelling};
use crate::sweep::Source;
use crate::{Error, Result};

pub fn open(text: &str, function: Function, options: &Options, linkage: Option<&str>) -> Result<Box<dyn Source>> {
    let expression = Expression { function, spelling: Spelling::Native(text.into()) };
    let mut headers = expression.headers(options.include_lines()?);
    headers.push(("ulpsweep/host_types.hpp".into(), include_str!("../../kernels/host_types.hpp").into()));
    let mut build = HostBuild {
        name: format!("cpp:{text} for {function}"),
        source: include_str!("../../kernels/numeric.cpp").into(),
        headers,
        options: expression.definitions(),
        flags: options.compiler_options(),
    };
    let (library, types) = match build.compile(&[], linkage) {
        Ok(library) => (library, "own-types".into()),
        Err(Error::Compile { what, log }) => {
            // The user's own include folders may hold the headers, so this is tried even if no toolkit has them.
            let folders = cuda_headers();
            build.options.push("-DULPSWEEP_CUDA_TYPES".into());
            let library =
                build.compile(folders.clone().unwrap_or_default(), linkage).map_err(|error| match &folders {
                    Err(lack) if matches!(error, Error::Compile { .. }) => {
                        Error::Compile { what, log: format!("{log}\nIf it needs CUDA's own headers: {lack}") }
                    }
                    _ => error,
                })?;
            let version = folders.and(Toolkit::get()).ok().and_then(Toolkit::header_version);
            (library, format!("cuda-{}", version.as_deref().unwrap_or("headers")))
        }
        Err(error) => return Err(error),
    };
    Ok(Box::new(Library::new(library, "ulpsweep_batch", true, function)?.noting(&types)))
}
