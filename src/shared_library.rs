//! Loads native code so that it runs as it would alone, and does not change how this process does arithmetic.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::ffi::{CStr, CString, c_int, c_void};
use std::fs::File;
use std::io::Write;
use std::os::fd::{FromRawFd, IntoRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use libloading::os::unix::Library;

use crate::{Error, Result, hash};

/// It stays loaded until the process ends.
pub struct SharedLibrary {
    library: &'static Library,
    name: String,
    hash: String,
    /// As the library left it when it was loaded.
    environment: FloatEnvironment,
    own_libc: Option<OwnLibc>,
}

/// Where the code of one linkage is loaded. A linkage is text that stands for all that some code links to.
#[derive(Clone, Copy)]
struct Namespace {
    id: libc::Lmid_t,
    /// A library sets its modes only the first time that it is loaded, so they are kept for what follows.
    environment: FloatEnvironment,
}

/// A further namespace has a C library of its own, which this process neither sets up for a thread nor flushes.
struct OwnLibc {
    uselocale: unsafe extern "C" fn(libc::locale_t) -> libc::locale_t,
    fflush: unsafe extern "C" fn(*mut libc::FILE) -> c_int,
}

impl SharedLibrary {
    pub fn open(path: &Path, linkage: Option<&str>) -> Result<Self> {
        let hash = hash::of_file(path)?;
        Self::load(&std::path::absolute(path)?, linkage, path.display().to_string(), hash)
    }

    /// Loads from memory, which works even where the temporary folder forbids execution.
    pub fn from_bytes(name: &str, code: &[u8], linkage: Option<&str>) -> Result<Self> {
        // SAFETY: the name is a C string, and a descriptor that is returned is new and ours alone.
        let mut file = unsafe {
            match libc::memfd_create(c"ulpsweep".as_ptr(), libc::MFD_CLOEXEC) {
                -1 => return Err(std::io::Error::last_os_error().into()),
                descriptor => File::from_raw_fd(descriptor),
            }
        };
        file.write_all(code)?;
        // The loader knows libraries by path, so the descriptor's number must never be used again.
        let path = format!("/proc/self/fd/{}", file.into_raw_fd());
        Self::load(Path::new(&path), linkage, name.into(), hash::of([code]))
    }

    /// Two builds would share their C++ statics, and what they link to by one name. So a process's second linkage
    /// gets a namespace of its own. There are few of those; the supervisor keeps a worker to two linkages.
    fn load(path: &Path, linkage: Option<&str>, name: String, hash: String) -> Result<Self> {
        static NAMESPACES: Mutex<BTreeMap<String, Namespace>> = Mutex::new(BTreeMap::new());
        let mut namespaces = NAMESPACES.lock().unwrap_or_else(PoisonError::into_inner);
        let id = if linkage.is_none() || namespaces.is_empty() { libc::LM_ID_BASE } else { libc::LM_ID_NEWLM };
        let known = linkage.and_then(|linkage| namespaces.get(linkage).copied());
        let Namespace { mut id, environment } =
            known.unwrap_or(Namespace { id, environment: FloatEnvironment::current() });

        let path = CString::new(path.as_os_str().as_bytes()).map_err(std::io::Error::other)?;
        // Without the last flag, a call to the library's own `expf` would reach the C library's.
        let flags = libc::RTLD_NOW | libc::RTLD_LOCAL | libc::RTLD_DEEPBIND;
        let (library, environment) = environment.during(|| {
            // SAFETY: running this code is the purpose, and it runs in a worker process that may crash. The path is
            // a C string, and so is this thread's message after a failure. `dlinfo` writes one `Lmid_t`.
            let library = unsafe {
                match libc::dlmopen(id, path.as_ptr(), flags) {
                    handle
                        if handle.is_null() || libc::dlinfo(handle, libc::RTLD_DI_LMID, (&raw mut id).cast()) != 0 =>
                    {
                        Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned())
                    }
                    handle => Ok(Library::from_raw(handle)),
                }
            };
            (library, FloatEnvironment::current())
        });
        let library = &*Box::leak(Box::new(library.map_err(|cause| Error::BadFile { path: name.clone(), cause })?));
        namespaces.extend(linkage.map(|linkage| (linkage.into(), Namespace { id, environment })));
        // SAFETY: these are the C library's signatures, and it is never unloaded.
        let own_libc = || unsafe {
            Some(OwnLibc { uselocale: *library.get("uselocale").ok()?, fflush: *library.get("fflush").ok()? })
        };
        Ok(Self { library, name, hash, environment, own_libc: (id != libc::LM_ID_BASE).then(own_libc).flatten() })
    }

    pub fn hash(&self) -> String {
        self.hash.clone()
    }

    /// The address of a function or variable.
    pub fn symbol(&self, name: &str) -> Result<usize> {
        // SAFETY: only the address is read.
        let symbol = unsafe { self.library.get::<*mut c_void>(name) };
        let cause = |error: libloading::Error| error.source().map_or(error.to_string(), ToString::to_string);
        Ok(symbol.map_err(|error| Error::bad_file(Path::new(&self.name), cause(error)))?.into_raw() as usize)
    }

    /// Runs calls into the library under its own floating-point modes.
    pub fn enter<T>(&self, calls: impl FnOnce() -> T) -> T {
        let Some(OwnLibc { uselocale, fflush }) = self.own_libc else { return self.environment.during(calls) };
        // SAFETY: -1 is LC_GLOBAL_LOCALE. Choosing it fills in this thread's character tables.
        unsafe { uselocale(-1isize as libc::locale_t) };
        let result = self.environment.during(calls);
        // SAFETY: null stands for every stream.
        unsafe { fflush(std::ptr::null_mut()) };
        result
    }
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
