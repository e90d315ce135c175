//! Finds the instruction sets that this CPU has, and runs work on one of them.

#[cfg(target_arch = "aarch64")]
use super::arm;
use super::portable::Portable;
#[cfg(target_arch = "x86_64")]
use super::x86;
use super::{Isa, Vectorised};

/// An instruction set that this CPU has.
#[derive(Clone, Copy, Debug)]
pub enum Level {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(x86::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(x86::Avx512),
    #[cfg(target_arch = "aarch64")]
    Neon,
}

impl Level {
    /// All that this CPU can run, the fastest last.
    pub fn available() -> Vec<Self> {
        #[cfg(target_arch = "x86_64")]
        let vector = [x86::Avx2::detect().map(Self::Avx2), x86::Avx512::detect().map(Self::Avx512)];
        #[cfg(target_arch = "aarch64")]
        let vector = [Some(Self::Neon)];
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        let vector = [None];
        std::iter::once(Self::Portable).chain(vector.into_iter().flatten()).collect()
    }

    pub fn best() -> Self {
        Self::available().pop().unwrap_or(Self::Portable)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2+f16c",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
            #[cfg(target_arch = "aarch64")]
            Self::Neon => "neon",
        }
    }

    /// Runs the copy of `work` that was compiled for this instruction set.
    #[inline]
    pub fn run<V: Vectorised>(self, work: V) -> V::Output {
        match self {
            Self::Portable => work.run(Portable),
            // SAFETY: an `Avx2` exists only if the CPU has the features that its `run` enables.
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(isa) => unsafe { isa.run(work) },
            // SAFETY: an `Avx512` exists only if the CPU has the features that its `run` enables.
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(isa) => unsafe { isa.run(work) },
            #[cfg(target_arch = "aarch64")]
            Self::Neon => work.run(arm::Neon),
        }
    }

    /// As [`Level::run`], for work that needs nothing of the [`Isa`]. Mark the closure as `#[inline(always)]`.
    #[inline(always)]
    pub fn call<T>(self, work: impl FnOnce() -> T) -> T {
        self.run(Closure(work))
    }
}

struct Closure<F>(F);

impl<T, F: FnOnce() -> T> Vectorised for Closure<F> {
    type Output = T;

    #[inline(always)]
    fn run(self, _: impl Isa) -> T {
        self.0()
    }
}
