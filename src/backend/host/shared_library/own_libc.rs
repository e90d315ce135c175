//! The C library of a further namespace. It shares this process's threads with the first one, and knows nothing of it.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;

use libc::pthread_key_t;

use super::Opened;

/// The first C library keeps the thread keys below this number, and each further one gets as many again. A thread
/// stores its values in blocks of 32, so with a multiple of 32 each block is allocated and freed by one C library.
const KEYS_PER_LIBC: pthread_key_t = 256;

/// Before glibc 2.34 thread keys are in this library. It links to the C library in every version.
pub const THREADS_LIBRARY: &CStr = c"libpthread.so.0";

type Destructor = Option<unsafe extern "C" fn(*mut c_void)>;

/// One C library's functions for thread keys.
struct Keys {
    create: unsafe extern "C" fn(*mut pthread_key_t, Destructor) -> c_int,
    delete: unsafe extern "C" fn(pthread_key_t) -> c_int,
}

#[derive(Clone, Copy)]
pub struct OwnLibc {
    pub namespace: libc::Lmid_t,
    uselocale: unsafe extern "C" fn(libc::locale_t) -> libc::locale_t,
    fflush: unsafe extern "C" fn(*mut libc::FILE) -> c_int,
}

impl OwnLibc {
    /// Makes a new namespace ready for the user's code. `opened` is its [`THREADS_LIBRARY`].
    pub(super) fn set_up(opened: &Opened) -> Result<Self, String> {
        let library = opened.library;
        // SAFETY: these are the C library's signatures, and it is never unloaded.
        let functions = || unsafe {
            let keys =
                Keys { create: *library.get("pthread_key_create")?, delete: *library.get("pthread_key_delete")? };
            let uselocale = *library.get("uselocale")?;
            Ok((keys, Self { namespace: opened.namespace, uselocale, fflush: *library.get("fflush")? }))
        };
        let (keys, own) = functions().map_err(|cause: libloading::Error| cause.to_string())?;
        keys.confine_to(&Keys::reserve_in_first_libc()?);
        Ok(own)
    }

    /// Runs calls that may use this C library, which the process neither sets up for a thread nor flushes.
    pub fn during<T>(self, calls: impl FnOnce() -> T) -> T {
        // SAFETY: -1 is LC_GLOBAL_LOCALE. Choosing it fills in this thread's character tables.
        unsafe { (self.uselocale)(-1isize as libc::locale_t) };
        let result = calls();
        // SAFETY: null stands for every stream.
        unsafe { (self.fflush)(std::ptr::null_mut()) };
        result
    }
}

/// Each C library numbers its keys from 0, but a thread has one table of values for all of them. So two libraries
/// would overwrite each other's values unless each is kept to numbers of its own.
impl Keys {
    /// Takes keys that the first C library will then never give out.
    fn reserve_in_first_libc() -> Result<Vec<pthread_key_t>, String> {
        let first = Self { create: libc::pthread_key_create, delete: libc::pthread_key_delete };
        let its_own: Range<pthread_key_t> = 0..KEYS_PER_LIBC;
        let mut passed_over = Vec::new();
        let mut reserved = Vec::new();
        while reserved.len() < KEYS_PER_LIBC as usize {
            match first.take() {
                Some(key) if its_own.contains(&key) => passed_over.push(key),
                Some(key) => reserved.push(key),
                None => break,
            }
        }
        first.give_back(&passed_over);
        if reserved.is_empty() { Err("no thread keys are left for a further library".into()) } else { Ok(reserved) }
    }

    /// Leaves a new C library only these keys to give out.
    fn confine_to(&self, allowed: &[pthread_key_t]) {
        while self.take().is_some() {}
        self.give_back(allowed);
    }

    fn take(&self) -> Option<pthread_key_t> {
        let mut key = 0;
        // SAFETY: the call writes one key, and no destructor is given.
        (unsafe { (self.create)(&mut key, None) } == 0).then_some(key)
    }

    fn give_back(&self, keys: &[pthread_key_t]) {
        for &key in keys {
            // SAFETY: this file took the key, and no value was ever stored under it.
            unsafe { (self.delete)(key) };
        }
    }
}
