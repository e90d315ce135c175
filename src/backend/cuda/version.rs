//! Versions of CUDA and CCCL, and the numbers of GPU architectures.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A release, without its patch number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
}

impl Version {
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    /// The driver and CUDA's headers write 12.6 as 12060.
    pub(super) fn of_cuda(number: u32) -> Self {
        Self::new(number / 1000, number % 1000 / 10)
    }

    /// CCCL writes 2.8.2 as 2008002.
    pub(super) fn of_cccl(number: u32) -> Self {
        Self::new(number / 1_000_000, number / 1000 % 1000)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// From this architecture on, some instructions are only in a build for that very architecture, such as `sm_90a`.
pub(super) const FIRST_WITH_SPECIFIC_TARGET: u32 = 90;

/// Whether a target has the instructions of one architecture or family, as `sm_90a` and `compute_100f` do.
pub fn is_specific_target(arch: &str) -> bool {
    arch.ends_with(['a', 'f'])
}

/// The number in an architecture's name: 90 for `sm_90`, `sm_90a` and `compute_90`.
pub(super) fn arch_number(arch: &str) -> Result<u32> {
    let number = || {
        let rest = arch.strip_prefix("sm_").or(arch.strip_prefix("compute_"))?;
        let digits = rest.strip_suffix(['a', 'f']).unwrap_or(rest);
        digits.parse().ok().filter(|&number| digits == rest || number >= FIRST_WITH_SPECIFIC_TARGET)
    };
    number().ok_or_else(|| Error::Usage(format!("`{arch}` is not an architecture, such as sm_90 or compute_80")))
}
