//! `--cpp`: a C++ expression, compiled for the host into a batch function on raw bits.
//!
//! It gets our own half types wherever it compiles with them, so that its results do not depend on what is installed.
//! Only an expression that needs more of CUDA is compiled against CUDA's headers.

use super::expression::{Expression, Operands, SMALL_FLOAT, own_type, with_signature};
use super::{Kind, Opening, OptionGroup, Options, Usage};
use crate::backend::compile_built_in;
use crate::backend::host::{HostBuild, SharedLibrary};
use crate::float::{FORMATS, Format};
use crate::sweep::Source;
use crate::sweep::arrays::{Arguments, Guarded, Native};
use crate::{Error, Result, shell};

pub struct Cpp;

/// A loaded expression, and a word for the half types that it was built with.
struct Built {
    library: SharedLibrary,
    types: String,
}

impl Kind for Cpp {
    fn usage(&self) -> Usage {
        Usage { name: "cpp", argument: Some("EXPR"), about: "A C++ expression in a, b and c, compiled for the host" }
    }

    fn reads(&self, _: &str) -> &'static [OptionGroup] {
        &[OptionGroup::Flags, OptionGroup::Preprocessor, OptionGroup::Include]
    }

    /// A flag can name a library.
    fn linkage(&self, _: &str, options: &Options) -> Option<String> {
        (!options.compiler.flags.is_empty()).then(|| format!("flags {}", shell::join(options.command_words())))
    }

    fn takes_any_signature(&self) -> bool {
        true
    }

    fn open(&self, opening: Opening) -> Result<Box<dyn Source>> {
        let flags = opening.options.compiler.arguments();
        let Built { library, types } = match opening.libcudacxx_feature() {
            None => compile(opening, &flags).map_err(|error| with_signature(error, opening.function.signature()))?,
            Some(feature) => {
                opening.backend.cuda.check_features(&[feature], &flags, None)?;
                opening.backend.cuda.host_headers()?;
                compile_built_in(&flags, |flags| compile(opening, flags))?
            }
        };
        let code_hash = format!("{}+{types}", library.hash());
        let address = library.symbol("ulpsweep_batch")?;
        // SAFETY: the type is that of the function in `kernels/numeric.cpp`, and the library is never unloaded.
        let batch = unsafe { std::mem::transmute::<usize, extern "C" fn(*const *mut u8, usize)>(address) };
        let call = move |Arguments { arrays, length }: &mut Arguments| {
            let addresses: Vec<*mut u8> = arrays.iter_mut().map(Guarded::pointer).collect();
            library.enter(|| batch(addresses.as_ptr(), *length));
        };
        Ok(Native::new(opening.function, code_hash, call).into_source(None))
    }
}

fn compile(opening: Opening, flags: &[String]) -> Result<Built> {
    let Opening { subject, argument, function, options, backend } = opening;
    let expression = Expression { function, operands: Operands::Native, text: argument.into() };
    let mut headers = expression.headers(options.compiler.include_lines()?, &options.parameters);
    headers.push(expression.element_header());
    headers.push(("ulpsweep/host_types.hpp".into(), own_types()));
    let mut build = HostBuild {
        name: opening.name(),
        source: include_str!("../../kernels/numeric.cpp").into(),
        headers,
        options: expression.definitions(),
        flags: flags.into(),
    };
    let linkage = subject.linkage(options);
    let log = match backend.host.compile(&build, &[], linkage.as_deref()) {
        Err(Error::Compile { log, .. }) => log,
        other => return other.map(|library| Built { library, types: "own-types".into() }),
    };

    // The user's own include folders may hold CUDA's headers, so this is tried even if no toolkit has them.
    build.options.push("-DULPSWEEP_CUDA_TYPES".into());
    let folders = backend.cuda.host_headers();
    let compiled = backend.host.compile(&build, folders.clone().unwrap_or_default(), linkage.as_deref());
    if let (Err(Error::Compile { .. }), Err(lack)) = (&compiled, &folders) {
        return Err(Error::Compile { what: build.name, log: format!("{log}\nIf it needs CUDA's own headers: {lack}") });
    }
    let version = folders.and(backend.cuda.toolkit()).ok().and_then(|toolkit| toolkit.header_version());
    Ok(Built { library: compiled?, types: format!("cuda-{}", version.as_deref().unwrap_or("headers")) })
}

/// `kernels/host_types.hpp`, a type of CUDA's name for each small format, and the functions that use those.
fn own_types() -> String {
    let declaration = |&format: &Format| own_type(format.names.c_type, format);
    let declarations: String = FORMATS.iter().filter(|format| format.is_small()).map(declaration).collect();
    [
        SMALL_FLOAT,
        include_str!("../../kernels/host_types.hpp"),
        &declarations,
        include_str!("../../kernels/host_functions.hpp"),
    ]
    .concat()
}
