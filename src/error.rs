//! The crate's one error type, and the exit code that each kind earns.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The result of anything here that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why something could not be done. A subject that gives wrong results is no error: that is an outcome.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Error {
    /// The command line or a suite asks for something that makes no sense.
    #[error("{0}")]
    Usage(String),
    /// A file or folder that the user named cannot be used.
    #[error("{path}: {cause}")]
    BadFile {
        /// The file, with a line number where one is known.
        path: String,
        /// What is wrong with it.
        cause: String,
    },
    /// A compiler refused some code.
    #[error("{what} does not compile:\n{log}")]
    Compile {
        /// What the code was for.
        what: String,
        /// The compiler's messages.
        log: String,
    },
    /// Something that was asked for is missing or broken on this machine.
    #[error("{0}")]
    Unavailable(String),
    /// A scenario has no meaning on this machine. It becomes a `skipped` row.
    #[error("{0}")]
    Unsupported(String),
    /// The CUDA driver refused a call.
    #[error("{call} failed: {cause}")]
    Cuda {
        /// The name of the call.
        call: String,
        /// The driver's message.
        cause: String,
    },
    /// A file could not be written.
    #[error("cannot write {path}: {cause}")]
    Write {
        /// The file.
        path: String,
        /// The system's message.
        cause: String,
    },
    /// Work began and did not reach its end.
    #[error("{0}")]
    Unfinished(String),
}

#[doc(hidden)]
impl Error {
    pub fn bad_file(path: &Path, cause: impl ToString) -> Self {
        Self::BadFile { path: path.display().to_string(), cause: cause.to_string() }
    }

    pub fn write(path: impl Into<PathBuf>, cause: impl ToString) -> Self {
        Self::Write { path: path.into().display().to_string(), cause: cause.to_string() }
    }

    /// `name` is not among `known`. The message offers the one that it is a slip for, or all of them if they are few.
    pub fn unknown<S: AsRef<str>>(kind: &str, name: &str, known: impl IntoIterator<Item = S>) -> Self {
        let known: Vec<String> = known.into_iter().map(|own| own.as_ref().to_owned()).collect();
        let hint = match crate::names::slip_for(name, &known) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None if known.len() <= 12 => format!("expected one of {}", known.join(", ")),
            None => "see `ulpsweep list`".to_owned(),
        };
        Self::Usage(format!("unknown {kind} `{name}`; {hint}"))
    }

    /// Adds a line of advice to a compiler's messages.
    #[cfg(feature = "full")]
    pub(crate) fn with_advice(self, advice: &str) -> Self {
        match self {
            Self::Compile { what, log } => Self::Compile { what, log: format!("{}\n{advice}", log.trim_end()) },
            other => other,
        }
    }

    pub fn exit(&self) -> Exit {
        match self {
            Self::Usage(_) | Self::BadFile { .. } | Self::Compile { .. } => Exit::BadInput,
            _ => Exit::Unfinished,
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Unfinished(error.to_string())
    }
}

/// The process's exit code. Where several apply, the greatest wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[doc(hidden)]
pub enum Exit {
    Clean = 0,
    Failed = 1,
    BadInput = 2,
    Unfinished = 3,
}
