//! Builds C++ for the host with the system's compiler: `$CXX`, or `c++`.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde::Serialize;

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

impl HostBuild {
    /// Gives the bytes of the shared library.
    pub(super) fn code(&self, system_folders: &[PathBuf]) -> Result<Vec<u8>> {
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

/// What tells one compiler from another in the cache.
#[derive(Serialize)]
pub(super) struct Identity {
    /// The value of `$CXX`.
    command: String,
    /// What the compiler prints for `-v`.
    version: Vec<u8>,
}

pub(super) fn identity() -> Result<Identity> {
    Ok(Identity { command: named_compiler(), version: run(compiler().arg("-v"))?.stderr })
}

fn named_compiler() -> String {
    std::env::var("CXX").unwrap_or_default()
}

fn compiler() -> Command {
    let named = named_compiler();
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
