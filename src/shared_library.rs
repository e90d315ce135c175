//! Loads native code without letting it change how this process does arithmetic.

use std::error::Error as _;
use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io::Write;
use std::os::fd::{FromRawFd, IntoRawFd};
use std::path::Path;

use libloading::os::unix::Library;

use crate::{Error, Result, hash};

/// It stays loaded until the process ends.
#[derive(Clone)]
pub struct SharedLibrary {
    library: &'static Library,
    name: String,
    hash: String,
    /// As the library left it when it was loaded.
    environment: FloatEnvironment,
}

impl SharedLibrary {
    pub fn open(path: &Path) -> Result<Self> {
        Self::load(&std::path::absolute(path)?, path.display().to_string(), hash::of_file(path)?)
    }

    /// Loads from memory, which works even where the temporary folder forbids execution.
    pub fn from_bytes(name: &str, code: &[u8]) -> Result<Self> {
        // SAFETY: the name is a C string, and a descriptor that is returned is new and ours alone.
        let mut file = unsafe {
            match libc::memfd_create(c"ulpsweep".as_ptr(), libc::MFD_CLOEXEC) {
                -1 => return Err(std::io::Error::last_os_error().into()),
                descriptor => File::from_raw_fd(descriptor),
            }
        };
        file.write_all(code)?;
        // The loader knows libraries by path, so the descriptor's number must never be used again.
        Self::load(Path::new(&format!("/proc/self/fd/{}", file.into_raw_fd())), name.into(), hash::of([code]))
    }

    fn load(path: &Path, name: String, hash: String) -> Result<Self> {
        let (library, environment) = FloatEnvironment::current().during(|| {
            // SAFETY: running this code is the purpose, and it runs in a worker process that may crash.
            let library = unsafe { Library::open(Some(path), libc::RTLD_NOW | libc::RTLD_LOCAL) };
            (library, FloatEnvironment::current())
        });
        let library = Box::leak(Box::new(library.map_err(|error| explain(&name, error))?));
        Ok(Self { library, name, hash, environment })
    }

    pub fn hash(&self) -> String {
        self.hash.clone()
    }

    /// The address of a function or variable.
    pub fn symbol(&self, name: &str) -> Result<usize> {
        // SAFETY: only the address is read.
        let symbol = unsafe { self.library.get::<*mut c_void>(name) };
        Ok(symbol.map_err(|error| explain(&self.name, error))?.into_raw() as usize)
    }

    /// Runs calls into the library under its own floating-point modes.
    pub fn enter<T>(&self, calls: impl FnOnce() -> T) -> T {
        self.environment.during(calls)
    }
}

fn explain(name: &str, error: libloading::Error) -> Error {
    Error::BadFile { path: name.into(), cause: error.source().map_or(error.to_string(), ToString::to_string) }
}

/// A thread's rounding and flushing modes. A library built with `-ffast-math` turns flushing on as it
/// loads; were that to reach the reference, the reference would share the subject's fault.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct FloatEnvironment([u8; 64]);

// SAFETY: these are the signatures in <fenv.h>, and 64 bytes hold a `fenv_t` on every Linux target.
unsafe extern "C" {
    safe fn fegetenv(environment: &mut FloatEnvironment) -> c_int;
    safe fn fesetenv(environment: &FloatEnvironment) -> c_int;
}

impl FloatEnvironment {
    fn current() -> Self {
        let mut environment = Self([0; 64]);
        fegetenv(&mut environment);
        environment
    }

    /// Runs `work` in this environment, and then puts the thread's own back.
    fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        let own = Self::current();
        fesetenv(self);
        let result = work();
        fesetenv(&own);
        result
    }
}
