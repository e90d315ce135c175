//! Builds host and device code together into a shared library, with the toolkit's nvcc.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Command;
use std::time::SystemTime;

use rustix::fs::{MemfdFlags, memfd_create};

use super::{Package, Toolkit};
use crate::{Error, Result};

const OPTIONS: [&str; 6] = [
    "--shared",
    "-O2",
    // PyTorch's extensions are built with this, which lets device code call `std::min`.
    "--expt-relaxed-constexpr",
    // Two builds would otherwise share the statics of their inline functions.
    "-Xcompiler=-fPIC,-fvisibility=hidden",
    // The table of symbols names nvcc's temporary files, and would change the code's hash from run to run.
    "-Xlinker=--strip-all",
    "-Xlinker=--no-undefined",
];

const TARGET_OPTIONS: [&str; 4] = ["-arch", "--gpu-architecture", "-gencode", "--generate-code"];

/// One translation unit. What it declares `extern "C"` with default visibility can be looked up in the library.
pub struct NvccBuild {
    /// What to call it in an error.
    pub name: String,
    pub source: String,
    /// It is `None` if `flags` name the targets.
    pub arch: Option<String>,
    pub include_dirs: Vec<PathBuf>,
    /// Each is `NAME` or `NAME=VALUE`.
    pub macros: Vec<String>,
    /// The user's options, passed as given and last.
    pub flags: Vec<String>,
}

impl Toolkit {
    /// Only the toolkit's own nvcc is used, so that the run records the release that built the code.
    pub fn nvcc(&self) -> Result<PathBuf> {
        let path = self.root.join("bin/nvcc");
        if path.is_file() {
            return Ok(path);
        }
        let remedy = match self.release().major {
            12 => "CUDA 12's wheels lack it, so set CUDA_HOME to a full toolkit, or to the wheels of CUDA 13".into(),
            _ => format!("run `{}`", self.install_command(&[Package::Nvcc, Package::Nvvm, Package::Crt])),
        };
        Err(Error::Unavailable(format!("--cuda-launch needs nvcc, and there is no {}; {remedy}", path.display())))
    }
}

impl NvccBuild {
    /// Gives the bytes of the shared library, which has CUDA's runtime linked in.
    pub fn code(&self, toolkit: &Toolkit) -> Result<Vec<u8>> {
        let nvcc = toolkit.nvcc()?;
        let scratch = tempfile::tempdir()?;
        let library = scratch.path().join("library.so");
        let mut command = Command::new(&nvcc);
        command.args(OPTIONS).arg("-o").arg(&library);
        if let Some(arch) = &self.arch {
            toolkit.check_arch(arch)?;
            command.arg(target_option(arch));
        }
        command.args(["-x", "cu", "/dev/stdin"]).stdin(self.source_in_memory()?).env("TMPDIR", scratch.path());
        // nvcc looks in `lib64`, and the wheels have `lib`.
        let runtime_folder = format!("-L{}", toolkit.root.join("lib").display());
        let folders = self.include_dirs.iter().map(|folder| format!("-I{}", folder.display()));
        let macros = self.macros.iter().map(|text| format!("-D{text}"));
        command.args(folders.chain(macros).chain([runtime_folder]).map(literal).collect::<Result<Vec<_>>>()?);
        let unstartable = |cause| Error::Unavailable(format!("cannot run {}: {cause}", nvcc.display()));
        let output = command.args(&self.flags).output().map_err(unstartable)?;
        let refusal = |log: &str| Error::Compile { what: self.name.clone(), log: log.trim_end().into() };
        if !output.status.success() {
            return Err(refusal(&String::from_utf8_lossy(&[output.stdout, output.stderr].concat())));
        }
        fs::read(library).map_err(|_| refusal("these flags make nvcc produce no library"))
    }

    /// The source's real path gets into the names of local functions, and its time into debugging information. A file
    /// in memory has the same of both in every run.
    fn source_in_memory(&self) -> io::Result<File> {
        let mut file = File::from(memfd_create("source.cu", MemfdFlags::CLOEXEC)?);
        file.write_all(self.source.as_bytes())?;
        file.set_modified(SystemTime::UNIX_EPOCH)?;
        Ok(file)
    }
}

/// Builds for just this target, and keeps its PTX for newer GPUs. `--gpu-architecture=sm_90a` would also build for plain
/// `compute_90`, and so refuse the instructions that only `sm_90a` has.
fn target_option(arch: &str) -> String {
    let ptx = arch.replace("sm_", "compute_");
    let code = if ptx == arch { ptx.clone() } else { format!("[{arch},{ptx}]") };
    format!("--generate-code=arch={ptx},code={code}")
}

/// Whether some of the user's flags tell nvcc what to build for.
pub fn names_target(flags: &[String]) -> bool {
    let mut options = flags.iter().filter_map(|flag| flag.split('=').next());
    options.any(|option| TARGET_OPTIONS.contains(&option))
}

/// nvcc splits an option at commas and hands it to a shell, so one that either would change is refused.
fn literal(option: String) -> Result<String> {
    match option.chars().find(|&c| ",\"$`\\\n".contains(c)) {
        Some(c) => Err(Error::Usage(format!(
            "nvcc would misread the {c:?} in `{option}`; define such a macro in a header, or rename such a folder"
        ))),
        None => Ok(option),
    }
}
