//! Builds the user's statement with nvcc, and calls it. It knows nothing of what the arrays hold.

use std::ffi::{CStr, c_char, c_void};
use std::fmt::Display;

use crate::backend::cuda::{NvccBuild, Stream, names_target};
use crate::backend::host::SharedLibrary;
use crate::reference::Signature;
use crate::subject::cuda::{include_lines, target};
use crate::subject::expression::byte_types;
use crate::subject::{Opening, Options};
use crate::{Error, Result};

/// `ulpsweep_launch` in `kernels/launcher.cu`.
type Entry = unsafe extern "C" fn(arrays: *const u64, length: i64, stream: *mut c_void) -> *const c_char;

/// A pointer that the statement can use.
pub struct Array {
    pub name: &'static str,
    pub element_type: &'static str,
}

pub struct Launcher {
    library: SharedLibrary,
    entry: Entry,
    /// How many addresses and counts it takes.
    words: usize,
    /// Whether the statement names `stream`. One that does not is free to use any.
    pub takes_stream: bool,
}

impl Launcher {
    /// The statement's `T` is the element type of the first array.
    pub fn build<F: Copy + Display>(opening: Opening<F>, signature: Signature, arrays: &[Array]) -> Result<Self> {
        Self::build_with_counts(opening, signature, arrays, &[])
    }

    /// `counts` names integers whose values a call gives after the addresses of the arrays. Unless `n` is among them, that is
    /// the length of the call.
    pub fn build_with_counts<F: Copy + Display>(
        opening: Opening<F>,
        signature: Signature,
        arrays: &[Array],
        counts: &[&str],
    ) -> Result<Self> {
        let Opening { argument: statement, options, backend, .. } = opening;
        let build = NvccBuild {
            name: opening.name(),
            source: source(statement, signature, arrays, counts, options)?,
            arch: launcher_target(opening)?,
            include_dirs: options.compiler.include_dirs.clone(),
            macros: options.compiler.macros.clone(),
            flags: options.compiler.flags.clone(),
        };
        let library = backend.host.load_beside_driver(&build.name, &build.code(backend.cuda.toolkit()?)?)?;
        // SAFETY: the type is that of the function in `kernels/launcher.cu`, and the library is never unloaded.
        let entry = unsafe { std::mem::transmute::<usize, Entry>(library.symbol("ulpsweep_launch")?) };
        let takes_stream = names(statement, "stream");
        Ok(Self { library, entry, words: arrays.len() + counts.len(), takes_stream })
    }

    pub fn code_hash(&self) -> String {
        self.library.hash()
    }

    /// Runs the statement once, and does not wait for its kernels.
    ///
    /// # Safety
    /// Each address must be of device memory that is as large as the statement expects, and that stays allocated until
    /// the whole GPU has been waited for.
    pub unsafe fn call(&self, addresses: &[u64], length: usize, stream: &Stream) -> Result<()> {
        assert_eq!(addresses.len(), self.words);
        // SAFETY: there is an address for each array, and the caller vouches for them. A statement that misbehaves harms
        // only this worker process. What it gives back is null, or a C string that lasts until this thread's next call.
        unsafe {
            let cause = self.library.enter(|| (self.entry)(addresses.as_ptr(), length as i64, stream.handle()));
            if cause.is_null() {
                return Ok(());
            }
            Err(Error::Cuda { call: "the launcher".into(), cause: CStr::from_ptr(cause).to_string_lossy().into() })
        }
    }
}

/// The architecture that a launcher is built for. It is `None` if only the user's flags name one, as a build file's do.
pub fn launcher_target<F>(opening: Opening<F>) -> Result<Option<String>> {
    let options = opening.options;
    let is_left_to_flags = options.gpu.arch.is_none() && names_target(&options.compiler.flags);
    (!is_left_to_flags).then(|| target(opening)).transpose()
}

/// Whether a statement has this identifier.
pub fn names(statement: &str, name: &str) -> bool {
    statement.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name)
}

fn source(
    statement: &str,
    signature: Signature,
    arrays: &[Array],
    counts: &[&str],
    options: &Options,
) -> Result<String> {
    let count = |(index, name)| {
        format!("[[maybe_unused]] const int64_t {name} = reinterpret_cast<int64_t>(ulpsweep_arrays[{index}]);\n")
    };
    let pointer = |(index, Array { name, element_type }): (usize, &Array)| {
        format!("{element_type}* {name} = static_cast<{element_type}*>(ulpsweep_arrays[{index}]);\n")
    };
    let length = if counts.contains(&"n") { "" } else { " n" };
    let parts = [
        "#include <cstdint>\n",
        &include_lines(signature, true),
        &byte_types(signature),
        &options.compiler.include_lines()?,
        &format!(
            "static void ulpsweep_statement(void* const* ulpsweep_arrays, int64_t{length}, cudaStream_t stream) {{\n"
        ),
        &format!("using T = {};\n", arrays[0].element_type),
        &arrays.iter().enumerate().map(pointer).collect::<String>(),
        &(arrays.len()..).zip(counts).map(count).collect::<String>(),
        &options.parameters.constants(),
        &format!("#line 1 \"statement\"\n{statement}\n;}}\n#line 1 \"launcher.cu\"\n"),
        include_str!("../../../../kernels/launcher.cu"),
    ];
    Ok(parts.concat())
}
