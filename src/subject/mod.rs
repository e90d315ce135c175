//! The implementations under test. Each kind has a file that implements [`Source`].

mod arrays;
mod conversions;
mod cpp;
mod cpu;
pub mod cuda;
mod expression;
mod guarded;
mod layout;
mod library;
mod options;
mod python;
mod table;

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use options::Options;
pub use python::{PythonFile, PythonLoaded, newly_loaded};

use crate::float::HALVES;
use crate::ops::{Function, Spelling};
use crate::plan::Needs;
use crate::shared_library::SharedLibrary;
use crate::sweep::Source;
use crate::{Error, Result};

/// The built-in subjects, and what each is.
pub const BUILT_IN: [(&str, &str); 4] = [
    ("cpu", "what a Rust program gets from `half` and `std`"),
    ("cuda", "CUDA's scalar intrinsics, through float where it has none"),
    ("cuda-packed", "CUDA's two-lane intrinsics; each lane sees every input"),
    ("cuda-approx", "the GPU's approximate instructions"),
];

/// A subject, as `--on` and `--against` name it: a built-in one, or `KIND:ARGUMENT`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Subject {
    Cpu,
    Cuda,
    CudaPacked,
    CudaApprox,
    Table(PathBuf),
    CudaExpression(String),
    PackedExpression(String),
    Cpp(String),
    /// `module` is a module's name, or the path of a file that ends in `.py`.
    Python {
        module: PathBuf,
        name: String,
    },
    Library {
        path: PathBuf,
        symbol: String,
        batch: bool,
    },
}

impl Subject {
    /// The name in reports. It leaves out folders, so that it is the same wherever a file is kept.
    pub fn name(&self) -> String {
        self.clone().with_path(|path| path.file_name().unwrap_or_default().into()).to_string()
    }

    /// The command-line option that names it.
    pub fn flag(&self) -> String {
        let text = self.to_string();
        text.split_once(':').map_or(format!("--on={text}"), |(kind, argument)| format!("--{kind}={argument}"))
    }

    /// The same subject, with the file that it names, if any, replaced.
    pub fn with_path(mut self, replace: impl FnOnce(&Path) -> PathBuf) -> Self {
        match &mut self {
            Self::Table(path) | Self::Library { path, .. } => *path = replace(path),
            Self::Python { module, .. } if module.extension().is_some_and(|end| end == "py") => {
                *module = replace(module)
            }
            _ => {}
        }
        self
    }

    pub fn needs(&self) -> Needs {
        match self {
            Self::Cpu | Self::Table(_) | Self::Library { .. } | Self::Cpp(_) | Self::Python { .. } => Needs::Nothing,
            _ => Needs::Gpu,
        }
    }

    /// Whether it is built from source, and so takes compiler flags.
    pub fn is_compiled(&self) -> bool {
        self.needs() == Needs::Gpu || matches!(self, Self::Cpp(_))
    }

    pub fn is_python(&self) -> bool {
        matches!(self, Self::Python { .. })
    }

    /// Whether it has a loop of its own, so that a result may depend on an element's place.
    pub fn takes_arrays(&self) -> bool {
        matches!(self, Self::Python { .. } | Self::Library { batch: true, .. })
    }

    /// Whether it is the user's own code or data, which stands for one op.
    pub fn is_custom(&self) -> bool {
        !matches!(self, Self::Cpu | Self::Cuda | Self::CudaPacked | Self::CudaApprox)
    }

    /// Whether one of it can serve several formats, as an overloaded function does and raw bits do not.
    pub fn is_generic(&self) -> bool {
        !matches!(self, Self::Table(_) | Self::Library { .. })
    }

    pub fn implements(&self, function: Function) -> bool {
        match self {
            Self::Cpu => cpu::Cpu::implements(function),
            _ => self.is_custom() || self.spelling(function).is_some(),
        }
    }

    /// The CUDA expression that it evaluates.
    pub fn spelling(&self, function: Function) -> Option<Spelling<String>> {
        match self {
            Self::CudaExpression(text) => Some(Spelling::Native(text.clone())),
            Self::PackedExpression(text) => Some(Spelling::Packed(text.clone())),
            Self::Cuda if function.op.converts() => conversions::scalar(function),
            Self::CudaPacked if function.op.converts() => conversions::packed(function),
            _ if !HALVES.contains(&function.format) => None,
            Self::Cuda => function.op.cuda.map(Spelling::owned),
            Self::CudaPacked => function.op.packed.map(Spelling::owned),
            Self::CudaApprox => function.op.approx.map(Spelling::owned),
            _ => None,
        }
    }

    /// Text that stands for the user's libraries that it loads, if it may load any. A flag can name one.
    pub fn linkage(&self, options: &Options) -> Option<String> {
        match self {
            Self::Library { path, .. } => Some(format!("{path:?}")),
            Self::Cpp(_) if !options.flags.is_empty() => Some(format!("{:?}", options.command_words())),
            _ => None,
        }
    }

    /// Compiles, loads or maps the subject.
    pub fn open(&self, function: Function, options: &Options) -> Result<Box<dyn Source>> {
        let linkage = self.linkage(options);
        Ok(match self {
            Self::Cpu => Box::new(cpu::Cpu::new(function)?),
            Self::Table(path) => Box::new(table::Table::open(path, function)?),
            Self::Library { path, symbol, batch } => {
                let library = SharedLibrary::open(path, linkage.as_deref())?;
                let library = library::Library::new(library, symbol, *batch, function)?;
                if *batch { library.laid_out(options)? } else { Box::new(library) }
            }
            Self::Cpp(expression) => cpp::open(expression, function, options, linkage.as_deref())?,
            Self::Python { module, name } => python::open(module, name, function, options)?,
            _ => Box::new(cuda::Cuda::open(self, function, options)?),
        })
    }
}

impl FromStr for Subject {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match text.split_once(':').unwrap_or((text, "")) {
            ("cpu", "") => Self::Cpu,
            ("cuda" | "cuda-packed" | "table" | "cpp", "") if text.ends_with(':') => {
                return Err(Error::Usage(format!("the subject `{text}` lacks what follows the colon")));
            }
            ("cuda", "") => Self::Cuda,
            ("cuda-packed", "") => Self::CudaPacked,
            ("cuda-approx", "") => Self::CudaApprox,
            ("cuda", expression) => Self::CudaExpression(expression.into()),
            ("cuda-packed", expression) => Self::PackedExpression(expression.into()),
            ("cpp", expression) if !expression.is_empty() => Self::Cpp(expression.into()),
            ("python", rest) => {
                let usage = || Error::Usage(format!("`{rest}` is not MODULE:FUNCTION or FILE.py:FUNCTION"));
                let (module, name) = rest.rsplit_once(':').ok_or_else(usage)?;
                Self::Python { module: module.into(), name: name.into() }
            }
            ("table", path) if !path.is_empty() => Self::Table(path.into()),
            ("lib", rest) => {
                let (rest, batch) = rest
                    .strip_suffix(":batch")
                    .filter(|rest| rest.contains(':'))
                    .map_or((rest, false), |rest| (rest, true));
                let usage = || Error::Usage(format!("`{rest}` is not FILE:SYMBOL or FILE:SYMBOL:batch"));
                let (path, symbol) = rest.rsplit_once(':').ok_or_else(usage)?;
                Self::Library { path: path.into(), symbol: symbol.into(), batch }
            }
            _ if text.ends_with(".npy") || Path::new(text).is_file() => Self::Table(text.into()),
            _ => return Err(Error::unknown("subject", text, BUILT_IN.map(|(name, _)| name))),
        })
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cpu => write!(f, "cpu"),
            Self::Cuda => write!(f, "cuda"),
            Self::CudaPacked => write!(f, "cuda-packed"),
            Self::CudaApprox => write!(f, "cuda-approx"),
            Self::Cpp(text) => write!(f, "cpp:{text}"),
            Self::Python { module, name } => write!(f, "python:{}:{name}", module.display()),
            Self::Table(path) => write!(f, "table:{}", path.display()),
            Self::CudaExpression(text) => write!(f, "cuda:{text}"),
            Self::PackedExpression(text) => write!(f, "cuda-packed:{text}"),
            Self::Library { path, symbol, batch } => {
                write!(f, "lib:{}:{symbol}{}", path.display(), if *batch { ":batch" } else { "" })
            }
        }
    }
}

impl TryFrom<String> for Subject {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Subject> for String {
    fn from(subject: Subject) -> Self {
        subject.to_string()
    }
}
