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
    /// The instruction `tanh.approx.f32`.
    F32Tanh,
    Bf16Fma,
    Bf16Saturation,
    /// The formats fp4, fp6 and e8m0.
    Microscaling,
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
    /// The shapes of `mma.sync` that take 32 bytes of each row.
    TensorCores,
    Fp8TensorCores,
    /// A compiler that knows `mma.sync` in fp8.
    Fp8Mma,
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

/// A release of CCCL, and the release of CUDA that brought it.
struct CcclRelease {
    cccl: Version,
    cuda: Version,
}

const CCCL_RELEASES: [CcclRelease; 5] = [
    CcclRelease { cccl: Version::new(2, 3), cuda: Version::new(12, 4) },
    CcclRelease { cccl: Version::new(2, 5), cuda: Version::new(12, 6) },
    CcclRelease { cccl: Version::new(2, 7), cuda: Version::new(12, 8) },
    CcclRelease { cccl: Version::new(2, 8), cuda: Version::new(12, 9) },
    CcclRelease { cccl: Version::new(3, 0), cuda: Version::new(13, 0) },
];

impl Feature {
    /// What a message calls it, and what it needs.
    fn row(self) -> (&'static str, Need) {
        use Need::{Arch, Cccl, CcclOtherThan, Cuda, Header, Sm80OrEmulation};
        let version = Version::new;
        match self {
            Self::Tanh => ("tanh in f16 and bf16", Cuda(version(12, 8))),
            Self::Bf16Intrinsics => ("this bf16 intrinsic", Sm80OrEmulation),
            Self::NanMinMax => ("a minimum or maximum that keeps NaNs", Sm80OrEmulation),
            Self::F16Exp2 => ("the approximate exp2 in f16", Arch(75)),
            Self::F32Tanh => ("the approximate tanh in f32", Arch(75)),
            Self::Bf16Fma => ("fma in bf16", Arch(80)),
            Self::Bf16Saturation => ("a saturating conversion to bf16", Arch(80)),
            Self::Microscaling => ("a conversion of fp4, fp6 or e8m0", Cuda(version(12, 8))),
            Self::Libcudacxx => ("libcu++", Header("cuda/atomic", version(2, 3))),
            Self::SmallAtomicRef => ("atomic_ref of 8 and 16 bits", Cccl("cuda/atomic", version(2, 8))),
            Self::BitwiseFloatSwap => (
                "a compare-and-swap of floats that compares their bits",
                CcclOtherThan { broken: version(2, 5), mended: version(2, 7) },
            ),
            Self::Optional => ("cuda::std::optional", Header("cuda/std/optional", version(2, 3))),
            Self::Variant => ("cuda::std::variant", Header("cuda/std/variant", version(2, 5))),
            Self::HalfMath(since) => ("this cuda::std function in f16 and bf16", Cccl("cuda/std/cmath", since)),
            Self::TensorCores => ("this matrix instruction", Arch(80)),
            Self::Fp8TensorCores => ("a matrix instruction in fp8", Arch(89)),
            Self::Fp8Mma => ("mma.sync in fp8", Cuda(version(12, 4))),
            Self::VirtualSharedMemory => {
                ("CUB's virtual shared memory under NVRTC", Cccl("cub/util_vsmem.cuh", version(3, 0)))
            }
        }
    }

    /// Gives [`Error::Unsupported`] if a build with the user's `flags` lacks it. Code for the host has no `arch`.
    pub fn check(self, toolkit: &Toolkit, flags: &[String], arch: Option<&str>) -> Result<()> {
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
}

fn cccl_lack(toolkit: &Toolkit, least: Version, found: &str) -> String {
    let release = CCCL_RELEASES.iter().find(|release| release.cccl >= least).map(|release| release.cuda);
    let remedy = match release {
        Some(cuda) if cuda > toolkit.release() => {
            format!("it comes with CUDA {cuda}: `{}`", install::command(&Package::ALL, Some(cuda)))
        }
        _ => format!("run `{}`", toolkit.install_command(&[Package::Cccl])),
    };
    format!("CCCL {least} or later, and {found}; {remedy}")
}
