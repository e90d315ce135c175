//! Finds NVRTC and the CUDA headers.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use super::nvrtc::Nvrtc;
use crate::{Error, Result};

pub const INSTALL_HINT: &str = "install the CUDA toolkit, or run `pip install nvidia-cuda-nvrtc nvidia-cuda-runtime \
    nvidia-cuda-crt nvidia-cuda-cccl nvidia-nvjitlink` at your driver's CUDA version; CUDA_HOME names another place";

const CCCL_VERSION_HEADER: &str = "cuda/std/__cccl/version.h";

/// One installation of NVRTC, with the headers that came with it.
pub struct Toolkit {
    pub root: PathBuf,
    pub nvrtc_path: PathBuf,
    /// The folders to search for headers; the first holds `cuda_fp16.h`.
    pub include: Vec<PathBuf>,
    pub(super) nvrtc: Nvrtc,
}

impl Toolkit {
    pub fn get() -> Result<&'static Self> {
        static TOOLKIT: OnceLock<Result<Toolkit>> = OnceLock::new();
        TOOLKIT.get_or_init(Self::find).as_ref().map_err(Error::clone)
    }

    /// A folder that the user names is the only one tried: a run must not quietly test another toolkit.
    fn find() -> Result<Self> {
        for variable in ["CUDA_HOME", "CUDA_PATH"] {
            if let Some(home) = env::var_os(variable).filter(|home| !home.is_empty()).map(PathBuf::from) {
                let found = [home.clone()].into_iter().chain(wheel_roots(&home)).find_map(|root| Self::at(&root));
                return found.unwrap_or_else(|| {
                    let home = home.display();
                    Err(Error::Unavailable(format!(
                        "{variable} is {home}, which lacks NVRTC or cuda_fp16.h; {INSTALL_HINT}"
                    )))
                });
            }
        }
        let on_path = env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .filter_map(|folder| Some(folder.join("nvcc").canonicalize().ok()?.parent()?.parent()?.to_owned()))
            .collect::<Vec<_>>();
        let usual = ["/usr/local/cuda", "/opt/cuda", "/usr"].map(PathBuf::from);
        let roots = on_path
            .into_iter()
            .chain(env::var_os("CONDA_PREFIX").map(PathBuf::from))
            .chain(usual)
            .chain(matches(Path::new("/usr/local"), "cuda-*").into_iter().rev())
            .chain(std::iter::once_with(python_folders).flatten().flat_map(|folder| wheel_roots(&folder)));
        let found = roots.into_iter().find_map(|root| Self::at(&root));
        found.unwrap_or_else(|| {
            Err(Error::Unavailable(format!("NVRTC and the CUDA headers were not found; {INSTALL_HINT}")))
        })
    }

    fn at(root: &Path) -> Option<Result<Self>> {
        let nvrtc_path = library(root, "libnvrtc.so.[0-9]*")?;
        let mut include: Vec<PathBuf> = ["include", "targets/*/include", "cuda_*/include"]
            .iter()
            .flat_map(|folder| matches(root, folder))
            .collect();
        let main = include.iter().position(|folder| folder.join("cuda_fp16.h").is_file())?;
        include.swap(0, main);
        include.extend(matches(&include[0], "cccl"));
        let builtins = library(root, "libnvrtc-builtins.so.[0-9]*");
        let nvrtc = Nvrtc::load(&nvrtc_path, builtins.as_deref());
        Some(nvrtc.map(|nvrtc| Self { root: root.to_owned(), nvrtc_path, include, nvrtc }))
    }

    pub fn nvrtc_version(&self) -> &str {
        &self.nvrtc.version
    }

    /// The CUDA version of the headers, such as `13.0`.
    pub fn header_version(&self) -> Option<String> {
        let version = defined(&self.header("cuda_runtime_api.h")?, "CUDART_VERSION")?;
        Some(format!("{}.{}", version / 1000, version % 1000 / 10))
    }

    /// The version of CUB and libcu++, if their headers are there.
    pub fn cccl_version(&self) -> Option<String> {
        self.header(CCCL_VERSION_HEADER).and_then(|header| cccl_version_in(&header))
    }

    /// The version of the CCCL that a build with these flags reads, which must have `header`.
    pub fn require_cccl(&self, flags: &[String], header: &str) -> Result<String> {
        let folders = flags.iter().filter_map(|flag| flag.strip_prefix("-I").or(flag.strip_prefix("--include-path=")));
        let find = |name: &str| {
            let mut own = folders.clone().map(|folder| Path::new(folder).join(name));
            own.find(|path| path.is_file()).or_else(|| self.header(name))
        };
        // Early releases do not name their version there.
        let version = find(CCCL_VERSION_HEADER).and_then(|path| cccl_version_in(&path));
        let lack = match (find(header), version) {
            (None, _) => format!("no <{header}>"),
            // NVRTC cannot compile its vsmem helper.
            (_, Some(version)) if header.starts_with("cub/") && version.starts_with("2.") => {
                format!("CCCL {version}, and 3.0 or later is needed")
            }
            (_, version) => return Ok(version.unwrap_or_else(|| "unknown".into())),
        };
        let root = self.root.display();
        Err(Error::Unavailable(format!(
            "{root} has {lack}; install CUDA toolkit 13, or `pip install nvidia-cuda-cccl`"
        )))
    }

    /// The linker and the device runtime, which launches from a kernel need.
    pub fn device_runtime(&self) -> Result<[PathBuf; 2]> {
        let find = |name: &str, package: &str| {
            library(&self.root, name).ok_or_else(|| {
                let root = self.root.display();
                Error::Unavailable(format!(
                    "{root} has no {name}; install the CUDA toolkit, or `pip install {package}`"
                ))
            })
        };
        Ok([find("libnvJitLink.so.*", "nvidia-nvjitlink")?, find("libcudadevrt.a", "nvidia-cuda-runtime")?])
    }

    pub fn header(&self, name: &str) -> Option<PathBuf> {
        self.include.iter().map(|folder| folder.join(name)).find(|path| path.is_file())
    }
}

fn defined(header: &Path, name: &str) -> Option<u32> {
    std::fs::read_to_string(header).ok()?.lines().find_map(|line| {
        let mut words = line.split_whitespace().skip_while(|&word| word != name).skip(1);
        words.next().filter(|_| line.contains("define"))?.parse().ok()
    })
}

fn cccl_version_in(header: &Path) -> Option<String> {
    let version = defined(header, "CCCL_VERSION")?;
    Some(format!("{}.{}.{}", version / 1_000_000, version / 1000 % 1000, version % 1000))
}

fn matches(root: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(&root.to_string_lossy()));
    glob::glob(&pattern).into_iter().flatten().flatten().collect()
}

fn library(root: &Path, name: &str) -> Option<PathBuf> {
    let folders = ["lib64", "lib", "lib/*-linux-gnu", "targets/*/lib", "cuda_*/lib", "nvjitlink/lib"];
    folders.iter().find_map(|folder| matches(root, &format!("{folder}/{name}")).pop())
}

/// CUDA 13's wheels share one folder; CUDA 12's have one each under `nvidia`.
fn wheel_roots(site_packages: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    matches(site_packages, "nvidia/cu[0-9]*").into_iter().rev().chain([site_packages.join("nvidia")])
}

/// Where the user's Python looks for packages.
fn python_folders() -> Vec<PathBuf> {
    let output = Command::new("python3").args(["-c", "import sys; print(*filter(None, sys.path), sep='\\n')"]).output();
    output
        .iter()
        .flat_map(|output| std::str::from_utf8(&output.stdout))
        .flat_map(str::lines)
        .map(PathBuf::from)
        .collect()
}
