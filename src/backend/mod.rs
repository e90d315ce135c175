//! All that a process opens once in order to run subjects: the GPU, compilers, libraries and interpreters.
//!
//! A process makes one [`Backend`], and hands it to whatever needs it. Nothing is opened before it is asked for.

mod blame;
mod cache;
pub mod cuda;
pub mod host;
mod launch;
mod lazy;
mod needs;
mod spares;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use blame::compile_built_in;
pub use launch::Launch;
pub use lazy::Lazy;
pub use needs::{Need, Needs};
pub use spares::Spares;

use crate::{Error, Result};

pub struct Backend {
    pub cuda: cuda::Cuda,
    pub host: host::Host,
}

#[derive(Clone, Copy, Default)]
pub struct Setup {
    /// The GPU to use, counted from 0.
    pub gpu: u32,
    /// Whether to compile in copies of this program, which must then be `ulpsweep`.
    pub compile_in_children: bool,
}

impl Backend {
    /// It lives as long as the process, since neither a GPU's context nor a loaded library can be given back.
    pub fn new(setup: Setup) -> &'static Self {
        Box::leak(Box::new(Self { cuda: cuda::Cuda::new(setup), host: host::Host::default() }))
    }

    /// What this machine plainly does not have. Whatever is there and broken is found by the worker.
    pub fn lack(&'static self, needs: Needs) -> Option<Error> {
        match needs.cuda {
            Need::Gpu if !self.cuda.driver_present() => self.cuda.gpu().err(),
            Need::Toolkit => self.cuda.toolkit().err(),
            _ => None,
        }
    }
}

/// Source for a GPU, with all that its API's compiler must be told.
#[derive(Debug)]
pub enum DeviceCode {
    Cuda(cuda::Build),
}

/// The main function of a copy of this program that compiles for another. See [`Setup::compile_in_children`].
pub fn serve_compiles() -> Result<()> {
    cuda::Compiler::serve()
}

/// Locks a mutex whose contents a panic cannot leave half changed, so that poisoning means nothing.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
