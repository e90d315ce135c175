//! The options that only a Python subject reads. The comment on a field is its text in `--help`.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::names::Kind;
use crate::{Error, Result};

const FRAMEWORKS: [&str; 3] = ["torch", "jax", "numpy"];
/// As `--import-from`, this leaves all imports to Python's own search.
const NO_PROJECT: &str = "installed";
pub(super) const MAX_ROW_LENGTH: usize = 1 << 16;

#[derive(Clone, Debug, Default, Serialize, Deserialize, clap::Args)]
#[serde(default)]
#[command(next_help_heading = "Subject")]
pub struct PythonOptions {
    /// Where a Python subject's arrays are: cpu, cuda or cuda:N [default: cpu]
    #[arg(long)]
    pub device: Option<String>,
    /// The arrays that a Python subject takes: torch, jax or numpy [default: the one that it imports]
    #[arg(long)]
    pub framework: Option<String>,
    /// Give a Python subject arrays of two dimensions, with rows of this many elements
    #[arg(long, value_name = "N")]
    pub shape: Option<u32>,
    /// The project whose modules a Python subject imports, before any other copy of them, or `installed` for none
    /// [default in a suite: its folder]
    #[arg(long, value_name = "DIR")]
    pub import_from: Option<PathBuf>,
}

impl PythonOptions {
    /// These options with our own names, and with the project's path from the working folder.
    pub fn resolved(&self, suite_folder: Option<&Path>) -> Self {
        let import_from = match (&self.import_from, suite_folder) {
            (Some(given), _) if given.as_os_str() == NO_PROJECT => None,
            (Some(given), _) => Some(suite_folder.unwrap_or(Path::new("")).join(given)),
            (None, Some(folder)) if folder.as_os_str().is_empty() => Some(".".into()),
            (None, folder) => folder.map(PathBuf::from),
        };
        Self {
            device: self.device.as_deref().map(|name| Kind::Device.canonical(name)),
            framework: self.framework.as_deref().map(|name| Kind::Framework.canonical(name)),
            shape: self.shape,
            import_from,
        }
    }

    pub fn is_on_a_gpu(&self) -> bool {
        self.device.as_deref().is_some_and(|device| device.starts_with("cuda"))
    }

    /// Whether the arrays are on the GPU that the run has chosen.
    pub fn is_on_gpu(&self, chosen: u32) -> bool {
        self.device_on(chosen) == format!("cuda:{chosen}")
    }

    /// Whether the runner can lay some rows of inputs by some columns into one array. That must hold whole rows of
    /// `--shape`, and its length is padded only to a power of two.
    pub(super) fn takes_grids(&self) -> bool {
        self.shape.is_none_or(u32::is_power_of_two)
    }

    /// The device, where plain `cuda` is the GPU that the run has chosen.
    pub(super) fn device_on(&self, chosen: u32) -> String {
        match self.device.as_deref() {
            Some("cuda") => format!("cuda:{chosen}"),
            device => device.unwrap_or("cpu").into(),
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        let device = self.device_on(0);
        if device != "cpu" && device.strip_prefix("cuda:").is_none_or(|number| number.parse::<u8>().is_err()) {
            return Err(Error::Usage(format!("unknown device `{device}`; expected cpu, cuda or cuda:N")));
        }
        if let Some(framework) = self.framework.as_deref().filter(|framework| !FRAMEWORKS.contains(framework)) {
            return Err(Error::unknown("framework", framework, FRAMEWORKS));
        }
        if self.shape.is_some_and(|length| !(1..=MAX_ROW_LENGTH).contains(&(length as usize))) {
            return Err(Error::Usage(format!("--shape takes a row's length from 1 to {MAX_ROW_LENGTH}")));
        }
        match &self.import_from {
            Some(folder) if !folder.is_dir() => Err(Error::bad_file(folder, "--import-from needs a folder")),
            _ => Ok(()),
        }
    }
}
