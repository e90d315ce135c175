//! One installation of NVRTC and the CUDA headers, and what it can do.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::nvrtc::Nvrtc;
use super::version::arch_number;
use super::{ChosenGpu, Package, Version, driver_api, install};
use crate::backend::cache;
use crate::{Error, Result};

const CUDA_VERSION_HEADER: &str = "cuda_runtime_api.h";
const CCCL_VERSION_HEADER: &str = "cuda/std/__cccl/version.h";

/// One installation of NVRTC, with the headers that came with it.
pub struct Toolkit {
    pub root: PathBuf,
    pub nvrtc_path: PathBuf,
    /// The folders to search for headers; the first holds `cuda_fp16.h`.
    pub include: Vec<PathBuf>,
    pub(super) nvrtc: Nvrtc,
    /// Advice on what to install depends on the GPU, which is opened only when advice is needed.
    pub(super) chosen: &'static ChosenGpu,
    /// The compile cache's hash of the toolkit's files, which takes a walk over all the headers.
    files_hash: OnceLock<String>,
}

/// The files that a launch from a kernel needs.
pub struct DeviceRuntime {
    /// The path of nvJitLink.
    pub linker: PathBuf,
    /// The path of `libcudadevrt.a`.
    pub archive: PathBuf,
}

impl Toolkit {
    /// Gives `None` if `root` lacks NVRTC or `cuda_fp16.h`, and an error if its NVRTC does not load.
    pub(super) fn at(root: &Path, chosen: &'static ChosenGpu) -> Option<Result<Self>> {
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
        let root = root.to_owned();
        Some(nvrtc.map(|nvrtc| Self { root, nvrtc_path, include, nvrtc, chosen, files_hash: OnceLock::new() }))
    }

    /// A hash of the compiler, the linker and the headers, for the compile cache.
    pub fn files_hash(&self) -> &str {
        self.files_hash.get_or_init(|| {
            let mut roots = self.include.clone();
            roots.push(self.nvrtc_path.clone());
            if let Ok(runtime) = self.device_runtime() {
                roots.extend([runtime.linker, runtime.archive]);
            }
            cache::hash_of_files(&roots, self.nvrtc_version())
        })
    }

    pub fn nvrtc_version(&self) -> &str {
        &self.nvrtc.version
    }

    /// The release of CUDA that its NVRTC belongs to.
    pub fn release(&self) -> Version {
        self.nvrtc.release
    }

    /// The command that adds these parts to it, at its own release.
    pub fn install_command(&self, packages: &[Package]) -> String {
        install::command(packages, Some(self.release()))
    }

    /// Fails if the driver cannot run its code. A driver runs machine code from any release of its own major version.
    pub fn check_driver(&self) -> Result<()> {
        let fault = match driver_api::version() {
            _ if self.release().major < install::OLDEST.major => format!("is older than CUDA {}", install::OLDEST),
            Some(driver) if driver.major < self.release().major => {
                format!("is too new for this driver, which runs CUDA {driver}")
            }
            _ => return Ok(()),
        };
        let nvrtc = format!("NVRTC {} at {}", self.nvrtc_version(), self.nvrtc_path.display());
        Err(Error::Unavailable(format!("{nvrtc} {fault}; {}", install::advice(self.chosen))))
    }

    /// Fails if its NVRTC does not compile for `arch`. That is bad input, unless `arch` is the GPU's own.
    pub fn check_arch(&self, arch: &str) -> Result<()> {
        let number = arch_number(arch)?;
        let known = &self.nvrtc.architectures;
        if known.contains(&number) {
            return Ok(());
        }
        let lack = format!("NVRTC {} cannot compile for {arch}", self.nvrtc_version());
        let Some(gpu) = self.chosen.gpu().ok().filter(|gpu| gpu.arch == arch) else {
            let names: Vec<String> = known.iter().map(|number| format!("sm_{number}")).collect();
            return Err(Error::Usage(format!("{lack}; it has {}", names.join(", "))));
        };
        let older = known.iter().rfind(|&&older| older < number);
        let instead = older.map(|older| format!("; or give --arch compute_{older}, which the driver finishes"));
        let remedy = install::advice(self.chosen) + &instead.unwrap_or_default();
        Err(Error::Unfinished(format!("{lack}, which the {} is; {remedy}", gpu.name)))
    }

    /// The CUDA version of the headers, such as `13.0`.
    pub fn header_version(&self) -> Option<String> {
        let number = defined(&self.header(CUDA_VERSION_HEADER)?, "CUDART_VERSION")?;
        Some(Version::of_cuda(number).to_string())
    }

    /// The whole version of CUB and libcu++ that a build with these flags reads, such as `3.0.1`.
    pub fn cccl_version(&self, flags: &[String]) -> Option<String> {
        self.cccl_number(flags).map(|number| format!("{}.{}", Version::of_cccl(number), number % 1000))
    }

    pub(super) fn cccl_read_with(&self, flags: &[String]) -> Option<Version> {
        self.cccl_number(flags).map(Version::of_cccl)
    }

    fn cccl_number(&self, flags: &[String]) -> Option<u32> {
        defined(&self.header_with(flags, CCCL_VERSION_HEADER)?, "CCCL_VERSION")
    }

    /// The release of the CUDA headers that a build with these flags reads.
    pub(super) fn cuda_read_with(&self, flags: &[String]) -> Version {
        let number = self.header_with(flags, CUDA_VERSION_HEADER).and_then(|path| defined(&path, "CUDART_VERSION"));
        number.map_or(self.release(), Version::of_cuda)
    }

    /// The linker and the device runtime, which launches from a kernel need.
    pub fn device_runtime(&self) -> Result<DeviceRuntime> {
        let find = |name: &str, package: Package| {
            library(&self.root, name).ok_or_else(|| {
                let remedy = match package {
                    Package::Runtime if self.release().major == 12 => {
                        "CUDA 12's wheels lack it, so install a full toolkit, or the wheels of CUDA 13".into()
                    }
                    _ => format!("run `{}`", self.install_command(&[package])),
                };
                let root = self.root.display();
                Error::Unsupported(format!("a launch from the device needs {name}, and {root} has none; {remedy}"))
            })
        };
        let archive = find("libcudadevrt.a", Package::Runtime)?;
        let linker = find("libnvJitLink.so.*", Package::Linker)?;
        Ok(DeviceRuntime { linker, archive })
    }

    /// The folders of its headers, if the host's compiler can use them.
    pub(super) fn host_headers(&self) -> Result<&[PathBuf]> {
        // NVRTC has the `crt/` headers built in, so PyTorch's wheels leave them out.
        if self.header("crt/host_defines.h").is_some() {
            return Ok(&self.include);
        }
        let remedy = self.install_command(&[Package::Crt]);
        Err(Error::Unavailable(format!("{} has no <crt/host_defines.h>; run `{remedy}`", self.root.display())))
    }

    /// As [`Toolkit::header`], but the folders that the user's flags name come first.
    pub(super) fn header_with(&self, flags: &[String], name: &str) -> Option<PathBuf> {
        let folders = flags.iter().filter_map(|flag| flag.strip_prefix("-I").or(flag.strip_prefix("--include-path=")));
        folders.map(|folder| Path::new(folder).join(name)).find(|path| path.is_file()).or_else(|| self.header(name))
    }

    pub fn header(&self, name: &str) -> Option<PathBuf> {
        self.include.iter().map(|folder| folder.join(name)).find(|path| path.is_file())
    }
}

/// The number that a header gives to the macro `name`.
fn defined(header: &Path, name: &str) -> Option<u32> {
    std::fs::read_to_string(header).ok()?.lines().find_map(|line| {
        let mut words = line.split_whitespace().skip_while(|&word| word != name).skip(1);
        words.next().filter(|_| line.contains("define"))?.parse().ok()
    })
}

pub(super) fn matches(root: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(&root.to_string_lossy()));
    glob::glob(&pattern).into_iter().flatten().flatten().collect()
}

fn library(root: &Path, name: &str) -> Option<PathBuf> {
    let folders = ["lib64", "lib", "lib/*-linux-gnu", "targets/*/lib", "cuda_*/lib", "nvjitlink/lib"];
    folders.iter().find_map(|folder| matches(root, &format!("{folder}/{name}")).pop())
}
