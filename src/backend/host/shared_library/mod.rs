//! Loads native code so that it runs as it would alone, and does not change how this process does arithmetic.

mod link_map;
mod own_libc;

use std::collections::BTreeMap;
use std::error::Error as _;
use std::ffi::{CStr, CString, c_int, c_void};
use std::fs::File;
use std::io::Write;
use std::os::fd::IntoRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use libloading::os::unix::Library;
use rustix::fs::{MemfdFlags, memfd_create};

use crate::{Error, Result, hash};
use link_map::{Handle, Object};
use own_libc::OwnLibc;

/// The namespace of each linkage. A linkage is text that stands for all that some code links to.
static NAMESPACES: Mutex<BTreeMap<String, Namespace>> = Mutex::new(BTreeMap::new());
/// One object in each namespace beyond the program's.
static FURTHER_NAMESPACES: Mutex<Vec<Handle>> = Mutex::new(Vec::new());

/// It stays loaded until the process ends.
pub struct SharedLibrary {
    library: &'static Library,
    name: String,
    /// Covers the library and all that it links to.
    hash: String,
    namespace: Namespace,
}

/// Where the code of one linkage is loaded.
#[derive(Clone, Copy)]
struct Namespace {
    /// The program's own namespace has none.
    own_libc: Option<OwnLibc>,
    /// As loading left it. A library sets its modes only the first time that it is loaded, so they are kept.
    environment: FloatEnvironment,
}

impl SharedLibrary {
    pub fn open(path: &Path, linkage: Option<&str>) -> Result<Self> {
        let hash = hash::of_file(path)?;
        Self::load(&std::path::absolute(path)?, linkage, path.display().to_string(), hash)
    }

    /// Loads from memory, which works even where the temporary folder forbids execution.
    pub fn from_bytes(name: &str, code: &[u8], linkage: Option<&str>) -> Result<Self> {
        let mut file = File::from(memfd_create("ulpsweep", MemfdFlags::CLOEXEC).map_err(std::io::Error::from)?);
        file.write_all(code)?;
        // The loader knows libraries by path, so the descriptor's number must never be used again.
        let path = format!("/proc/self/fd/{}", file.into_raw_fd());
        Self::load(Path::new(&path), linkage, name.into(), hash::of([code]))
    }

    /// Two builds would share their C++ statics, and what they link to by one name. So a process's second linkage
    /// gets a namespace of its own. There are few of those; the supervisor keeps a worker to two linkages.
    fn load(path: &Path, linkage: Option<&str>, name: String, own_hash: String) -> Result<Self> {
        let unloadable = |cause| Error::BadFile { path: name.clone(), cause };
        let path = CString::new(path.as_os_str().as_bytes()).map_err(std::io::Error::other)?;
        let mut namespaces = locked(&NAMESPACES);
        let mut namespace = match linkage.and_then(|linkage| namespaces.get(linkage)) {
            Some(known) => *known,
            None => {
                let apart = linkage.is_some() && !namespaces.is_empty();
                let own_libc = apart.then(OwnLibc::in_new_namespace).transpose().map_err(unloadable)?;
                Namespace { own_libc, environment: FloatEnvironment::current() }
            }
        };
        let id = namespace.own_libc.map_or(libc::LM_ID_BASE, |own| own.namespace);
        let (opened, environment) = namespace.enter(|| (open_in(id, &path), FloatEnvironment::current()));
        namespace.environment = environment;
        // A further namespace is kept even after a failure, so that trying again does not use up another.
        if opened.is_ok() || namespace.own_libc.is_some() {
            namespaces.extend(linkage.map(|linkage| (linkage.into(), namespace)));
        }
        drop(namespaces);
        let opened = opened.map_err(unloadable)?;
        let hash = hash_with(own_hash, &opened.handle.dependencies())?;
        Ok(Self { library: opened.library, name, hash, namespace })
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
        self.namespace.enter(calls)
    }
}

impl Namespace {
    fn enter<T>(&self, calls: impl FnOnce() -> T) -> T {
        match self.own_libc {
            Some(own) => own.during(|| self.environment.during(calls)),
            None => self.environment.during(calls),
        }
    }
}

/// A library that the loader has opened, and that is never closed.
struct Opened {
    library: &'static Library,
    handle: Handle,
    namespace: libc::Lmid_t,
}

/// Opens a library in a namespace, or in a new one for `LM_ID_NEWLM`. The error is the loader's message.
fn open_in(requested: libc::Lmid_t, path: &CStr) -> std::result::Result<Opened, String> {
    // Without the last flag, a call to the library's own `expf` would reach the C library's.
    let flags = libc::RTLD_NOW | libc::RTLD_LOCAL | libc::RTLD_DEEPBIND;
    let mut namespace = requested;
    // SAFETY: running this code is the purpose, and it runs in a worker process that may crash. The path is a C
    // string, and so is this thread's message after a failure. `dlinfo` writes one `Lmid_t`. The library is leaked,
    // so it is never closed.
    let opened = unsafe {
        let raw = libc::dlmopen(requested, path.as_ptr(), flags);
        if raw.is_null() || libc::dlinfo(raw, libc::RTLD_DI_LMID, (&raw mut namespace).cast()) != 0 {
            return Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned());
        }
        Opened { library: Box::leak(Box::new(Library::from_raw(raw))), handle: Handle::of(raw), namespace }
    };
    if requested == libc::LM_ID_NEWLM {
        locked(&FURTHER_NAMESPACES).push(opened.handle);
    }
    Ok(opened)
}

/// The hash of this program with the libraries that it started with, among them the libm behind `cpu`.
pub fn hash_of_linked_program() -> Result<String> {
    hash_with(hash::of_program()?, &Handle::of_program().loaded_at_start())
}

/// Only the contents of the dependencies count, and neither their paths nor their order.
fn hash_with(own_hash: String, dependencies: &[PathBuf]) -> Result<String> {
    // What a process has loaded does not change, so each file is read once.
    static HASHES: Mutex<BTreeMap<PathBuf, Result<String>>> = Mutex::new(BTreeMap::new());
    let mut known = locked(&HASHES);
    let hash_of = |path: &PathBuf| known.entry(path.clone()).or_insert_with(|| hash::of_dependency(path)).clone();
    let mut hashes = dependencies.iter().map(hash_of).collect::<Result<Vec<_>>>()?;
    hashes.sort();
    Ok(hash::of([own_hash].into_iter().chain(hashes)))
}

/// The file of each library in this process, by the name under which the loader found it.
pub fn loaded_files() -> Vec<PathBuf> {
    all_objects().iter().filter_map(Object::file).collect()
}

/// A count that grows whenever a library is unloaded.
pub fn unloads() -> u64 {
    loop {
        let loads = link_map::loads();
        let present = all_objects().len() as u64;
        // Another thread may have loaded a library between the two counts.
        if link_map::loads() == loads {
            return loads.wrapping_sub(present);
        }
    }
}

fn all_objects() -> Vec<Object> {
    let further = locked(&FURTHER_NAMESPACES).clone();
    [Handle::of_program()].into_iter().chain(further).flat_map(Handle::namespace).collect()
}

/// Nothing that these locks guard is left half changed by a panic.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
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
