//! Where toolkits are, and which of them to use.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::toolkit::matches;
use super::{ChosenGpu, Toolkit, install};
use crate::{Error, Result};

/// A folder that the user names is the only one tried: a run must not quietly test another toolkit.
pub(super) fn find(gpu: &'static ChosenGpu) -> Result<Toolkit> {
    for variable in ["CUDA_HOME", "CUDA_PATH"] {
        let Some(home) = env::var_os(variable).filter(|home| !home.is_empty()).map(PathBuf::from) else { continue };
        let roots = [home.clone()].into_iter().chain(wheel_roots(&home));
        let mut found: Vec<_> = roots.filter_map(|root| Toolkit::at(&root, gpu)).collect();
        // With nothing to choose between, the GPU need not be opened.
        let toolkit = if found.len() == 1 { found.pop() } else { choose(found.into_iter()) };
        return toolkit.unwrap_or_else(|| {
            let lack = format!("{variable} is {}, which lacks NVRTC or cuda_fp16.h", home.display());
            Err(Error::Unavailable(format!("{lack}; {}", install::advice(gpu))))
        });
    }
    choose(usual_roots().filter_map(|root| Toolkit::at(&root, gpu))).unwrap_or_else(|| {
        let advice = install::advice(gpu);
        Err(Error::Unavailable(format!(
            "NVRTC and the CUDA headers were not found; {advice}; CUDA_HOME names another place"
        )))
    })
}

/// Takes the first that suits the driver and the GPU, or else the first of all, which may still serve the host.
fn choose(candidates: impl Iterator<Item = Result<Toolkit>>) -> Option<Result<Toolkit>> {
    let suits = |toolkit: &Toolkit| {
        toolkit.check_driver().is_ok()
            && toolkit.chosen.gpu().ok().is_none_or(|gpu| toolkit.check_arch(&gpu.arch).is_ok())
    };
    let mut first = None;
    for candidate in candidates {
        if candidate.as_ref().is_ok_and(suits) {
            return Some(candidate);
        }
        first.get_or_insert(candidate);
    }
    first
}

fn usual_roots() -> impl Iterator<Item = PathBuf> {
    let on_path = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .filter_map(|folder| Some(folder.join("nvcc").canonicalize().ok()?.parent()?.parent()?.to_owned()))
        .collect::<Vec<_>>();
    on_path
        .into_iter()
        .chain(env::var_os("CONDA_PREFIX").map(PathBuf::from))
        .chain(["/usr/local/cuda", "/opt/cuda", "/usr"].map(PathBuf::from))
        .chain(matches(Path::new("/usr/local"), "cuda-*").into_iter().rev())
        .chain(std::iter::once_with(python_folders).flatten().flat_map(|folder| wheel_roots(&folder)))
}

/// CUDA 13's wheels share one folder; CUDA 12's have one each under `nvidia`.
fn wheel_roots(site_packages: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    matches(site_packages, "nvidia/cu[0-9]*").into_iter().rev().chain([site_packages.join("nvidia")])
}

/// Where the user's Python looks for packages.
fn python_folders() -> Vec<PathBuf> {
    let output = Command::new("python3").args(["-c", "import sys; print(*filter(None, sys.path), sep='\\n')"]).output();
    let texts = output.iter().flat_map(|output| std::str::from_utf8(&output.stdout));
    texts.flat_map(str::lines).map(PathBuf::from).collect()
}
