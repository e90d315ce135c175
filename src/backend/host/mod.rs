//! Runs the user's code on the host: the C++ compiler, shared libraries and Python interpreters.

mod compiler;
mod interpreter;
pub mod shared_library;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub use compiler::{HostBuild, cuda_headers};
pub use interpreter::{Interpreter, PythonFile, PythonLoaded, REGION_BYTES, REGIONS, Region};
use serde_json::Value;
pub use shared_library::SharedLibrary;

use crate::Result;

#[derive(Default)]
pub struct Host {
    /// Held during an import, so that if one kills its interpreter, no other subject is waiting in it.
    importing: Mutex<()>,
}

impl Host {
    pub fn compile(
        &self,
        build: &HostBuild,
        system_folders: &[PathBuf],
        linkage: Option<&str>,
    ) -> Result<SharedLibrary> {
        build.compile(system_folders, linkage)
    }

    pub fn open_library(&self, path: &Path, linkage: Option<&str>) -> Result<SharedLibrary> {
        SharedLibrary::open(path, linkage)
    }

    pub fn hash_of_linked_program(&self) -> Result<String> {
        shared_library::hash_of_linked_program()
    }

    pub fn loaded_files(&self) -> Vec<PathBuf> {
        shared_library::loaded_files()
    }

    pub fn unloads(&self) -> u64 {
        shared_library::unloads()
    }

    pub fn interpreter(&self, home: &str) -> Result<Arc<Interpreter>> {
        Interpreter::of(home)
    }

    /// Sends a request that makes the interpreter of `home` import the user's code, and waits for the answer.
    pub fn ask_to_import(&self, home: &str, request: &Value) -> Result<Value> {
        let _importing = self.importing.lock();
        self.interpreter(home)?.ask(request).wait()
    }

    pub fn newly_loaded_by_python(&self) -> Vec<Result<PythonLoaded>> {
        interpreter::newly_loaded()
    }
}
