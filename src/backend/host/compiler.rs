//! Builds C++ for the host with the system's compiler: `$CXX`, or `c++`.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use crate::backend::cuda::{Package, Toolkit, cached};
use crate::backend::host::shared_library::SharedLibrary;
use crate::{Error, Result};

/// Hides C++ names. The loader would otherwise share inline functions' statics between two builds.
const EXPORTS: &str = "{ local: _Z*; };";

/// One translation unit. What it declares `extern "C"` can be looked up in the library.
#[derive(Clone, Debug, Default)]
pub struct HostBuild {
    /// What to call it in an error.
    pub name: String,
    pub source: String,
    /// Headers that exist only in memory, as (name, text).
    pub headers: Vec<(String, String)>,
    /// Our own options, which must name no file.
    pub options: Vec<String>,
    /// The user's options, passed as given and last. A build that has any is never cached.
    pub flags: Vec<String>,
}

/// The folders of the toolkit's headers, if the host's compiler can use them.
pub fn cuda_headers() -> Result<&'static [PathBuf]> {
    let toolkit = Toolkit::get()?;
    // NVRTC has these built in, so PyTorch's wheels leave them out.
    match toolkit.header("crt/host_defines.h") {
        Some(_) => Ok(&toolkit.include),
        None => {
            let remedy = toolkit.install_command(&[Package::Crt]);
            Err(Error::Unavailable(format!("{} has no <crt/host_defines.h>; run `{remedy}`", toolkit.root.display())))
        }
    }
}

impl HostBuild {
    /// `system_folders` are searched for headers, after the user's own.
    pub fn compile(&self, system_folders: &[PathBuf], linkage: Option<&str>) -> Result<SharedLibrary> {
        SharedLibrary::from_bytes(&self.name, &self.code(system_folders)?, linkage)
    }

    /// [`HostBuild::compile`] with CUDA's headers, for sources that are slow to compile and include no file of the user's.
    pub fn compile_cached(&self) -> Result<SharedLibrary> {
        let folders = cuda_headers()?;
        if !self.flags.is_empty() {
            return self.compile(folders, None);
        }
        let version = run(compiler().arg("-v"))?.stderr;
        let key = format!("{:?}", (compiler(), version, &self.source, &self.headers, &self.options));
        SharedLibrary::from_bytes(&self.name, &cached(Toolkit::get()?, &key, || self.code(folders))?, None)
    }

    fn code(&self, system_folders: &[PathBuf]) -> Result<Vec<u8>> {
        let scratch = tempfile::tempdir()?;
        let path = |name: &str| scratch.path().join(name);
        let headers = self.headers.iter().map(|(name, text)| (&**name, &**text));
        for (name, text) in headers.chain([("host.cpp", &*self.source), ("exports", EXPORTS)]) {
            fs::create_dir_all(path(name).parent().unwrap_or(scratch.path()))?;
            fs::write(path(name), text).map_err(|cause| Error::write(path(name), cause))?;
        }
        let mut command = compiler();
        command
            .args(["-std=c++17", "-O2", "-shared", "-fPIC", "-pthread", "-o"])
            .args([path("host.so"), path("host.cpp")]);
        // The scratch folder's name must not get into the code, whose hash is reported.
        command.arg(format!("-ffile-prefix-map={}=.", scratch.path().display()));
        command.args(["-Xlinker", "--version-script", "-Xlinker"]).arg(path("exports"));
        command.arg("-iquote").arg(scratch.path());
        for folder in system_folders {
            // Naming the compiler's own folder as a system one would upset its search order.
            command.arg(if folder.starts_with("/usr/include") { "-I" } else { "-isystem" }).arg(folder);
        }
        let output = run(command.args(&self.options).args(&self.flags))?;
        if !output.status.success() {
            let log = String::from_utf8_lossy(&output.stderr).replace(&format!("{}/", scratch.path().display()), "");
            return Err(Error::Compile { what: self.name.clone(), log: log.trim_end().into() });
        }
        Ok(fs::read(path("host.so"))?)
    }
}

fn compiler() -> Command {
    let named = std::env::var("CXX").unwrap_or_default();
    let mut words = named.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or("c++"));
    command.args(words);
    command
}

fn run(command: &mut Command) -> Result<Output> {
    command.output().map_err(|cause| {
        let program = command.get_program().display();
        Error::Unavailable(format!("cannot run the C++ compiler `{program}` ({cause}); install g++, or set CXX"))
    })
}
