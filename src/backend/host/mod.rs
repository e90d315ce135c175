//! Runs the user's code on the host: the C++ compiler, shared libraries and Python interpreters.

mod caller;
mod compiler;
mod interpreter;
mod interpreter_pool;
mod shared_library;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub use caller::{Caller, KnownGpu};
pub use compiler::HostBuild;
pub use interpreter::{Home, Interpreter, PythonFile, PythonLoaded, REGION_BYTES, REGIONS, SharedBuffer};
use interpreter_pool::InterpreterPool;
use serde_json::Value;
use shared_library::Loader;
pub use shared_library::SharedLibrary;

use super::cache::cached;
use crate::Result;

/// The libraries that one process has loaded, and the interpreters that it keeps.
///
/// A *linkage* is text that stands for all that some code links to. Code of different linkages is loaded apart.
#[derive(Default)]
pub struct Host {
    loader: Loader,
    interpreters: InterpreterPool,
    /// Held during an import, so that if one kills its interpreter, no other subject is waiting in it.
    importing: Mutex<()>,
}

impl Host {
    /// `system_folders` are searched for headers, after the user's own.
    pub fn compile(
        &self,
        build: &HostBuild,
        system_folders: &[PathBuf],
        linkage: Option<&str>,
    ) -> Result<SharedLibrary> {
        self.loader.load_bytes(&build.name, &build.code(system_folders)?, linkage)
    }

    /// As [`Host::compile`], for sources that are slow to compile and include no file of the user's. `headers_hash` must
    /// change whenever a file in `folders` does.
    pub fn compile_cached(&self, build: &HostBuild, folders: &[PathBuf], headers_hash: &str) -> Result<SharedLibrary> {
        if !build.flags.is_empty() {
            return self.compile(build, folders, None);
        }
        let inputs = ("host", compiler::identity()?, &build.source, &build.headers, &build.options);
        let code = cached(&inputs, headers_hash, || build.code(folders))?;
        self.loader.load_bytes(&build.name, &code, None)
    }

    /// Loads a library beside the program's own, so that the two share the GPU's driver and its handles.
    pub fn load_beside_driver(&self, name: &str, code: &[u8]) -> Result<SharedLibrary> {
        self.loader.load_bytes(name, code, None)
    }

    pub fn open_library(&self, path: &Path, linkage: Option<&str>) -> Result<SharedLibrary> {
        self.loader.load_file(path, linkage)
    }

    /// The hash of this program with the libraries that it started with, among them the libm behind `cpu`.
    pub fn hash_of_linked_program(&self) -> Result<String> {
        self.loader.hash_of_linked_program()
    }

    /// The file of each library in this process, by the name under which the loader found it.
    pub fn loaded_files(&self) -> Vec<PathBuf> {
        self.loader.loaded_files()
    }

    /// A count that grows whenever a library is unloaded.
    pub fn unloads(&self) -> u64 {
        self.loader.unloads()
    }

    /// The interpreter of a file or a top-level package.
    pub fn interpreter(&self, home: &Home) -> Result<Arc<Interpreter>> {
        self.interpreters.of(home)
    }

    /// Sends a request that makes the interpreter of `home` import the user's code, and waits for the answer.
    pub fn ask_to_import(&self, home: &Home, request: &Value) -> Result<Value> {
        let _importing = self.importing.lock();
        self.interpreter(home)?.ask(request).wait()
    }

    /// Asks each interpreter that has computed results since the last call what it has loaded.
    pub fn newly_loaded_by_python(&self) -> Vec<Result<PythonLoaded>> {
        self.interpreters.newly_loaded()
    }
}
