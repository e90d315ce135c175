//! Loads native code so that it runs as it would alone, and does not change how this process does arithmetic.

mod float_environment;
mod link_map;
mod own_libc;

use std::collections::BTreeMap;
use std::error::Error as _;
use std::ffi::{CStr, CString, c_void};
use std::fs::File;
use std::io::Write;
use std::os::fd::IntoRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use libloading::os::unix::Library;
use rustix::fs::{MemfdFlags, memfd_create};

use crate::backend::locked;
use crate::{Error, Result, hash};
use float_environment::FloatEnvironment;
use link_map::{Handle, Object};
use own_libc::OwnLibc;

/// Loads libraries, and remembers where it has put them.
#[derive(Default)]
pub struct Loader {
    /// The namespace of each linkage.
    namespaces: Mutex<BTreeMap<String, Namespace>>,
    /// One object in each namespace beyond the program's, through which the others can be found.
    further_namespaces: Mutex<Vec<Handle>>,
    /// The hash of each file that a library links to. What a process has loaded does not change, so each is read once.
    dependency_hashes: Mutex<BTreeMap<PathBuf, Result<String>>>,
}

/// It stays loaded until the process ends.
pub struct SharedLibrary {
    library: &'static Library,
    name: String,
    /// The hash covers the library and all that it links to.
    hash: String,
    namespace: Namespace,
}

/// Where the code of one linkage is loaded.
#[derive(Clone, Copy)]
struct Namespace {
    /// The program's own namespace has none.
    own_libc: Option<OwnLibc>,
    /// The modes as loading left them. A library sets its modes only the first time that it is loaded, so they are kept.
    environment: FloatEnvironment,
}

impl Loader {
    pub fn load_file(&self, path: &Path, linkage: Option<&str>) -> Result<SharedLibrary> {
        let hash = hash::of_file(path)?;
        self.load(&std::path::absolute(path)?, linkage, path.display().to_string(), hash)
    }

    /// Loads from memory, which works even where the temporary folder forbids execution.
    pub fn load_bytes(&self, name: &str, code: &[u8], linkage: Option<&str>) -> Result<SharedLibrary> {
        let mut file = File::from(memfd_create("ulpsweep", MemfdFlags::CLOEXEC).map_err(std::io::Error::from)?);
        file.write_all(code)?;
        // The loader knows libraries by path, so the descriptor's number must never be used again.
        let path = format!("/proc/self/fd/{}", file.into_raw_fd());
        self.load(Path::new(&path), linkage, name.into(), hash::of([code]))
    }

    /// Two builds would share their C++ statics, and what they link to by one name. So a process's second linkage
    /// gets a namespace of its own. There are few of those; the supervisor keeps a worker to two linkages.
    fn load(&self, path: &Path, linkage: Option<&str>, name: String, own_hash: String) -> Result<SharedLibrary> {
        let unloadable = |cause| Error::BadFile { path: name.clone(), cause };
        let path = CString::new(path.as_os_str().as_bytes()).map_err(std::io::Error::other)?;
        let mut namespaces = locked(&self.namespaces);
        let mut namespace = match linkage.and_then(|linkage| namespaces.get(linkage)) {
            Some(known) => *known,
            None => {
                let apart = linkage.is_some() && !namespaces.is_empty();
                let own_libc = apart.then(|| self.new_namespace()).transpose().map_err(unloadable)?;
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
        let hash = self.hash_with(own_hash, &opened.handle.dependencies())?;
        Ok(SharedLibrary { library: opened.library, name, hash, namespace })
    }

    /// Makes a namespace that holds only a C library, ready for the user's code.
    fn new_namespace(&self) -> std::result::Result<OwnLibc, String> {
        let opened = open_in(libc::LM_ID_NEWLM, own_libc::THREADS_LIBRARY)?;
        locked(&self.further_namespaces).push(opened.handle);
        OwnLibc::set_up(&opened)
    }

    pub fn hash_of_linked_program(&self) -> Result<String> {
        self.hash_with(hash::of_program()?, &Handle::of_program().loaded_at_start())
    }

    /// Only the contents of the dependencies count, and neither their paths nor their order.
    fn hash_with(&self, own_hash: String, dependencies: &[PathBuf]) -> Result<String> {
        let mut known = locked(&self.dependency_hashes);
        let hash_of = |path: &PathBuf| known.entry(path.clone()).or_insert_with(|| hash::of_dependency(path)).clone();
        let mut hashes = dependencies.iter().map(hash_of).collect::<Result<Vec<_>>>()?;
        hashes.sort();
        Ok(hash::of([own_hash].into_iter().chain(hashes)))
    }

    pub fn loaded_files(&self) -> Vec<PathBuf> {
        self.all_objects().iter().filter_map(Object::file).collect()
    }

    pub fn unloads(&self) -> u64 {
        loop {
            let loads = link_map::loads();
            let present = self.all_objects().len() as u64;
            // Another thread may have loaded a library between the two counts.
            if link_map::loads() == loads {
                return loads.wrapping_sub(present);
            }
        }
    }

    fn all_objects(&self) -> Vec<Object> {
        let further = locked(&self.further_namespaces).clone();
        [Handle::of_program()].into_iter().chain(further).flat_map(Handle::namespace).collect()
    }
}

impl SharedLibrary {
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
    unsafe {
        let raw = libc::dlmopen(requested, path.as_ptr(), flags);
        if raw.is_null() || libc::dlinfo(raw, libc::RTLD_DI_LMID, (&raw mut namespace).cast()) != 0 {
            return Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned());
        }
        Ok(Opened { library: Box::leak(Box::new(Library::from_raw(raw))), handle: Handle::of(raw), namespace })
    }
}
