//! What some supported toolkit, CCCL or architecture is known to lack.
//!
//! Built-in code names the features that it uses, and its sweep is skipped where one is missing. Nothing is skipped
//! for merely failing to compile. `tests/all/toolkits/` shows that each skip is needed, and that no other is.

use serde::{Deserialize, Serialize};

use super::version::arch_number;
use super::{Package, Toolkit, Version, install};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Feature {
    Tanh,
    /// Arithmetic, comparisons and most conversions.
    Bf16Intrinsics,
    /// `__hmin_nan` and `__hmax_nan`.
    NanMinMax,
    /// The instruction `ex2.approx.f16`.
    F16Exp2,
    Bf16Fma,
    Bf16Saturation,
    /// libcu++ as a whole.
    Libcudacxx,
    SmallAtomicRef,
    /// CCCL 2.5 compares the values as floats, so it reports a failure after it has swapped a NaN.
    BitwiseFloatSwap,
    Optional,
    Variant,
    /// A function of `<cuda/std/cmath>` that takes f16 and bf16 from this CCCL on.
    HalfMath(Version),
    VirtualSharedMemory,
}

enum Need {
    Cuda(Version),
    /// The number of an architecture.
    Arch(u32),
    /// The instruction came with sm_80, and the headers emulate it from [`EMULATION`] on.
    Sm80OrEmulation,
    /// A header of CCCL, which every release has from this one on.
    Header(&'static str, Version),
    /// A header of CCCL, which works only from this release on.
    Cccl(&'static str, Version),
    /// Any CCCL but the `broken` one.
    CcclOtherThan {
        broken: Version,
        mended: Version,
    },
}

const EMULATION: Version = Version::new(12, 2);

/// Releases of CCCL, each with the CUDA that brought it.
const CCCL_RELEASES: [(Version, Version); 5] = [
    (Version::new(2, 3), Version::new(12, 4)),
    (Version::new(2, 5), Version::new(12, 6)),
    (Version::new(2, 7), Version::new(12, 8)),
    (Version::new(2, 8), Version::new(12, 9)),
    (Version::new(3, 0), Version::new(13, 0)),
];

impl Feature {
    /// What to call it, and what it needs.
    fn row(self) -> (&'static str, Need) {
        let version = Version::new;
        match self {
            Self::Tanh => ("tanh in f16 and bf16", Need::Cuda(version(12, 8))),
            Self::Bf16Intrinsics => ("this bf16 intrinsic", Need::Sm80OrEmulation),
            Self::NanMinMax => ("a minimum or maximum that keeps NaNs", Need::Sm80OrEmulation),
            Self::F16Exp2 => ("the approximate exp2 in f16", Need::Arch(75)),
            Self::Bf16Fma => ("fma in bf16", Need::Arch(80)),
            Self::Bf16Saturation => ("a saturating conversion to bf16", Need::Arch(80)),
            Self::Libcudacxx => ("libcu++", Need::Header("cuda/atomic", version(2, 3))),
            Self::SmallAtomicRef => ("atomic_ref of 8 and 16 bits", Need::Cccl("cuda/atomic", version(2, 8))),
            Self::BitwiseFloatSwap => (
                "a compare-and-swap of floats that compares their bits",
                Need::CcclOtherThan { broken: version(2, 5), mended: version(2, 7) },
            ),
            Self::Optional => ("cuda::std::optional", Need::Header("cuda/std/optional", version(2, 3))),
            Self::Variant => ("cuda::std::variant", Need::Header("cuda/std/variant", version(2, 5))),
            Self::HalfMath(since) => ("this cuda::std function in f16 and bf16", Need::Cccl("cuda/std/cmath", since)),
            Self::VirtualSharedMemory => {
                ("CUB's virtual shared memory under NVRTC", Need::Cccl("cub/util_vsmem.cuh", version(3, 0)))
            }
        }
    }

    /// Gives [`Error::Unsupported`] if a build with the user's `flags` lacks it. Code for the host has no `arch`.
    pub fn check(self, flags: &[String], arch: Option<&str>) -> Result<()> {
        let toolkit = Toolkit::get()?;
        let cuda = || toolkit.cuda_read_with(flags);
        let arch = arch.map(arch_number).transpose()?;
        let arch_below = |least: u32| arch.filter(|&number| number < least);
        let (what, need) = self.row();
        let lack = match need {
            Need::Cuda(least) => {
                (cuda() < least).then(|| format!("CUDA {least} or later, and the headers are those of {}", cuda()))
            }
            Need::Arch(least) => {
                arch_below(least).map(|number| format!("sm_{least} or later, and this build is for sm_{number}"))
            }
            Need::Sm80OrEmulation => arch_below(80).filter(|_| cuda() < EMULATION).map(|number| {
                format!("sm_80, or CUDA {EMULATION} or later, and this build is for sm_{number} with CUDA {}", cuda())
            }),
            Need::Header(header, least) | Need::Cccl(header, least) if toolkit.header_with(flags, header).is_none() => {
                Some(cccl_lack(toolkit, least, &format!("there is no <{header}>")))
            }
            Need::Header(..) => None,
            Need::CcclOtherThan { broken, mended } => (toolkit.cccl_read_with(flags) == Some(broken))
                .then(|| cccl_lack(toolkit, mended, &format!("this is CCCL {broken}"))),
            Need::Cccl(_, least) => match toolkit.cccl_read_with(flags) {
                Some(found) if found >= least => None,
                Some(found) => Some(cccl_lack(toolkit, least, &format!("this is CCCL {found}"))),
                // CCCL has stated its version since 2.3.
                None => Some(cccl_lack(toolkit, least, "this one is older")),
            },
        };
        lack.map_or(Ok(()), |lack| Err(Error::Unsupported(format!("{what} needs {lack}"))))
    }

    pub fn check_all(features: &[Self], flags: &[String], arch: Option<&str>) -> Result<()> {
        features.iter().try_for_each(|feature| feature.check(flags, arch))
    }
}

fn cccl_lack(toolkit: &Toolkit, least: Version, found: &str) -> String {
    let release = CCCL_RELEASES.iter().find(|(cccl, _)| *cccl >= least).map(|&(_, cuda)| cuda);
    let remedy = match release {
        Some(cuda) if cuda > toolkit.release() => {
            format!("it comes with CUDA {cuda}: `{}`", install::command(&Package::ALL, Some(cuda)))
        }
        _ => format!("run `{}`", toolkit.install_command(&[Package::Cccl])),
    };
    format!("CCCL {least} or later, and {found}; {remedy}")
}
