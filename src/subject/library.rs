//! A C function on raw bits, from a shared library. `docs/subjects.md` has the signatures.

use std::error::Error as _;
use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::path::Path;

use crate::ops::Function;
use crate::sweep::{Direct, Slot, Source};
use crate::{Error, Result, hash};

/// It divides a row, so `a` is the same throughout a block.
const BLOCK_LEN: usize = 1 << 14;

pub struct Library {
    function: Function,
    address: usize,
    batch: bool,
    /// As the library left it when it was loaded.
    environment: FloatEnvironment,
    code_hash: String,
}

impl Library {
    pub fn open(path: &Path, symbol: &str, batch: bool, function: Function) -> Result<Self> {
        let code_hash = hash::of_file(path)?;
        let explain = |error: libloading::Error| {
            Error::bad_file(path, error.source().map_or(error.to_string(), ToString::to_string))
        };
        let absolute = std::path::absolute(path)?;
        let (library, environment) = FloatEnvironment::current().during(|| {
            // SAFETY: running the user's code is the purpose, and this is a worker process that may crash.
            let library =
                unsafe { libloading::os::unix::Library::open(Some(&absolute), libc::RTLD_NOW | libc::RTLD_LOCAL) };
            (library, FloatEnvironment::current())
        });
        let library = Box::leak(Box::new(library.map_err(explain)?));
        // SAFETY: only the address is read here, and the library is never unloaded.
        let address = unsafe { library.get::<*mut c_void>(symbol) }.map_err(explain)?;
        Ok(Self { function, address: address.into_raw() as usize, batch, environment, code_hash })
    }

    /// # Safety
    /// The function must have the documented signature. Only the user can vouch for that.
    unsafe fn call(&self, a: &[u16], b: &[u16], out: &mut [u16]) {
        type In = *const u16;
        // SAFETY: the caller vouches for the signature, and all three slices have one length.
        unsafe {
            match (self.function.op.arity(), self.batch) {
                (1, true) => transmute::<usize, extern "C" fn(In, *mut u16, usize)>(self.address)(
                    a.as_ptr(),
                    out.as_mut_ptr(),
                    a.len(),
                ),
                (_, true) => transmute::<usize, extern "C" fn(In, In, *mut u16, usize)>(self.address)(
                    a.as_ptr(),
                    b.as_ptr(),
                    out.as_mut_ptr(),
                    a.len(),
                ),
                (1, false) => {
                    let function = transmute::<usize, extern "C" fn(u16) -> u16>(self.address);
                    out.iter_mut().zip(a).for_each(|(out, &a)| *out = function(a));
                }
                (_, false) => {
                    let function = transmute::<usize, extern "C" fn(u16, u16) -> u16>(self.address);
                    out.iter_mut().zip(a.iter().zip(b)).for_each(|(out, (&a, &b))| *out = function(a, b));
                }
            }
        }
    }
}

impl Source for Library {
    fn code_hash(&self) -> String {
        self.code_hash.clone()
    }

    fn block_len(&self) -> usize {
        BLOCK_LEN
    }

    fn slot(&self) -> Result<Box<dyn Slot + '_>> {
        let (mut last, mut fixed) = (Vec::new(), Vec::new());
        Direct::slot(1, move |first, out| {
            last.clear();
            last.extend((0..out.len()).map(|i| (first as u16).wrapping_add(i as u16)));
            fixed.clear();
            fixed.resize(out.len(), (first >> 16) as u16);
            let (a, b) = if self.function.op.arity() == 1 { (&last, &fixed) } else { (&fixed, &last) };
            // SAFETY: the user named this function as one with the documented signature. If it has another,
            // it harms only this worker process, whose crash becomes an error row.
            self.environment.during(|| unsafe { self.call(a, b, out) });
            Ok(())
        })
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
