//! The commands that install CUDA from NVIDIA's wheels.

use super::{ChosenGpu, Version, driver_api};

/// The oldest CUDA that is supported.
pub(super) const OLDEST: Version = Version::new(12, 1);
/// The last CUDA that compiles for sm_70.
const LAST_FOR_VOLTA: Version = Version::new(12, 9);
/// The first CUDA that compiles for sm_100 and sm_120.
const FIRST_FOR_BLACKWELL: Version = Version::new(12, 8);

/// A part of the toolkit that has a wheel of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Package {
    Nvrtc,
    /// `cuda_fp16.h` and its kin.
    Runtime,
    /// The `crt/` headers, which the host's compiler needs to read `cuda_fp16.h`.
    Crt,
    Cccl,
    Linker,
    /// This and the next are only for `--cuda-launch`. CUDA 12 has no wheel with the program.
    Nvcc,
    Nvvm,
}

impl Package {
    /// All that the built-in sweeps need.
    pub const ALL: [Self; 5] = [Self::Nvrtc, Self::Runtime, Self::Crt, Self::Cccl, Self::Linker];

    /// What to give to pip. `~=12.6.0` means any 12.6, and needs no quotes in a shell.
    fn requirement(self, cuda: Option<Version>) -> String {
        let is_12 = cuda.is_some_and(|cuda| cuda.major == 12);
        let name = match self {
            Self::Nvrtc => "cuda-nvrtc",
            Self::Runtime => "cuda-runtime",
            Self::Crt if is_12 => "cuda-nvcc",
            Self::Crt => "cuda-crt",
            Self::Cccl => "cuda-cccl",
            Self::Linker => "nvjitlink",
            Self::Nvcc => "cuda-nvcc",
            Self::Nvvm => "nvvm",
        };
        let suffix = if is_12 { "-cu12" } else { "" };
        let pin = cuda.map(|cuda| format!("~={cuda}.0")).unwrap_or_default();
        format!("nvidia-{name}{suffix}{pin}")
    }
}

/// The command that installs these parts of one release of CUDA, or of the newest.
pub(super) fn command(packages: &[Package], cuda: Option<Version>) -> String {
    let requirements: Vec<String> = packages.iter().map(|package| package.requirement(cuda)).collect();
    format!("pip install {}", requirements.join(" "))
}

/// How to get a whole toolkit that suits this machine's driver and GPU.
pub(super) fn advice(chosen: &ChosenGpu) -> String {
    let Some(driver) = driver_api::version() else {
        return format!("install the CUDA toolkit, or run `{}`", command(&Package::ALL, None));
    };
    if driver.major < OLDEST.major {
        return format!("update the driver, which runs only CUDA {driver}, to one for CUDA {OLDEST} or later");
    }
    let release = release_for(driver, chosen.gpu().ok().map(|gpu| gpu.arch_number));
    format!("install CUDA toolkit {release}, or run `{}`", command(&Package::ALL, Some(release)))
}

/// The driver's own release, unless that does not exist or cannot compile for the GPU.
fn release_for(driver: Version, arch: Option<u32>) -> Version {
    // Drivers have reported 12.7, but there was no such toolkit.
    let release = if driver == Version::new(12, 7) { Version::new(12, 6) } else { driver.max(OLDEST) };
    match arch {
        Some(..75) => release.min(LAST_FOR_VOLTA),
        Some(100..) => release.max(FIRST_FOR_BLACKWELL),
        _ => release,
    }
}
