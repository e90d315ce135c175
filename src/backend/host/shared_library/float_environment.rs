//! Saves and restores a thread's floating-point modes.

use std::ffi::c_int;

/// A thread's rounding and flushing modes. A library built with `-ffast-math` turns flushing on as it
/// loads; were that to reach the reference, the reference would share the subject's fault.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct FloatEnvironment([u8; 64]);

// SAFETY: these are the signatures in <fenv.h>, and 64 bytes hold a `fenv_t` on every Linux target.
unsafe extern "C" {
    safe fn fegetenv(environment: &mut FloatEnvironment) -> c_int;
    safe fn fesetenv(environment: &FloatEnvironment) -> c_int;
}

impl FloatEnvironment {
    pub fn current() -> Self {
        let mut environment = Self([0; 64]);
        fegetenv(&mut environment);
        environment
    }

    /// Runs `work` in this environment, and then puts the thread's own back.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        let own = Self::current();
        fesetenv(self);
        let result = work();
        fesetenv(&own);
        result
    }
}
