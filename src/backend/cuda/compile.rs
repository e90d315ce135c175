//! From kernel source to loadable code.

use serde::{Deserialize, Serialize};

use super::{Compiler, Cuda, Feature, Launch, Toolkit, is_specific_target, link};
use crate::backend::{cache, compile_built_in};
use crate::{Error, Result, hash};

/// The first bytes of a cubin.
const ELF_MAGIC: &[u8] = b"\x7fELF";

/// What every kernel can include.
const SHARED_HEADERS: [(&str, &str); 3] = [
    ("ulpsweep/launch.cuh", include_str!("../../../kernels/launch.cuh")),
    ("ulpsweep/numbering.h", include_str!("../../../kernels/numbering.h")),
    ("ulpsweep/range.h", include_str!("../../../kernels/range.h")),
];

/// One translation unit, and how to compile it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Build {
    /// What to call it in an error.
    pub name: String,
    pub source: String,
    /// Headers that exist only in memory, as (name, text).
    pub headers: Vec<(String, String)>,
    /// Our own options, which must name no file.
    pub options: Vec<String>,
    /// The user's options, passed as given. They can name files, so a build that has any is never cached.
    pub flags: Vec<String>,
    /// The architecture, such as `sm_90`, or `compute_80` for PTX that the driver finishes.
    pub arch: String,
    pub launch: Launch,
    /// The architecture that PTX is linked for, if it launches from the device. By default it is the GPU's.
    pub link_arch: Option<String>,
    /// Whether the source is ours, so that a failure to compile is not bad input.
    pub built_in: bool,
    /// What the source uses that some toolkits or architectures lack.
    pub features: Vec<Feature>,
}

/// Compiled code that is safe to hand to the driver, which reads it without being told its length.
///
/// Only this file makes one, from the whole output of NVRTC or nvJitLink, or from an entry of the cache whose checksum
/// shows that it is such an output.
#[derive(Clone, Debug)]
pub struct Image {
    /// A cubin, or PTX with a closing NUL.
    code: Vec<u8>,
    launch: Launch,
}

impl Image {
    pub fn code(&self) -> &[u8] {
        &self.code
    }

    pub fn launch(&self) -> Launch {
        self.launch
    }

    pub fn hash(&self) -> String {
        hash::of([&self.code])
    }

    /// The same code for another launch mode. Host and graph launches share their code, and a device launch has its own.
    pub fn for_launch(&self, launch: Launch) -> Self {
        assert_eq!(launch == Launch::Device, self.launch == Launch::Device, "a device launch needs its own build");
        Self { code: self.code.clone(), launch }
    }
}

impl Cuda {
    pub fn compile(&'static self, build: &Build) -> Result<Image> {
        self.image(build, |build| self.code_from_pool(build))
    }

    /// As [`Cuda::compile`], for sources that include no file of the user's. The compiled code is cached on disk.
    pub fn compile_cached(&'static self, build: &Build) -> Result<Image> {
        self.image(build, |build| self.through_cache(build, || self.code_from_pool(build)))
    }

    /// As [`Cuda::compile_cached`]. A slow build gets a compiler of its own, so that it keeps no quick one waiting.
    pub fn compile_slow(&'static self, build: &Build) -> Result<Image> {
        let toolkit = self.toolkit()?;
        self.image(build, |build| {
            self.through_cache(build, || match self.children {
                Some(_) => Compiler::start(toolkit)?.compile(build),
                None => build.code(toolkit),
            })
        })
    }

    fn code_from_pool(&'static self, build: &Build) -> Result<Vec<u8>> {
        match &self.children {
            Some(children) => children.compile(self.toolkit()?, build),
            None => build.code(self.toolkit()?),
        }
    }

    fn through_cache(&'static self, build: &Build, compile: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        if !build.flags.is_empty() {
            return compile();
        }
        let toolkit = self.toolkit()?;
        let inputs = ("device", &build.source, build.all_headers(), build.all_options(toolkit), &build.link_arch);
        cache::cached(&inputs, toolkit.files_hash(), compile)
    }

    /// Fails if the toolkit is known to be unable to compile `build`.
    pub fn check_build(&'static self, build: &Build) -> Result<()> {
        let toolkit = self.toolkit()?;
        toolkit.check_arch(&build.arch)?;
        self.check_features(&build.features, &build.flags, Some(&build.arch))?;
        if build.launch == Launch::Device {
            toolkit.device_runtime()?;
        }
        Ok(())
    }

    fn image(&'static self, build: &Build, compile: impl Fn(&Build) -> Result<Vec<u8>>) -> Result<Image> {
        self.check_build(build)?;
        let link_arch = build.link_arch.clone().or_else(|| self.arch_to_link_for(build));
        let with_flags =
            |flags: &[String]| compile(&Build { flags: flags.into(), link_arch: link_arch.clone(), ..build.clone() });
        let code = if build.built_in { compile_built_in(&build.flags, with_flags) } else { with_flags(&build.flags) }?;
        if !code.starts_with(ELF_MAGIC) && !code.ends_with(b"\0") {
            return Err(Error::Unfinished(format!("the compiler made neither a cubin nor PTX of {}", build.name)));
        }
        Ok(Image { code, launch: build.launch })
    }

    /// Linking turns PTX into machine code, which runs only on the architecture that it was made for. That is this GPU's,
    /// with a suffix as in `sm_90a` if the PTX was built with one.
    fn arch_to_link_for(&'static self, build: &Build) -> Option<String> {
        let links_ptx = build.launch == Launch::Device && build.gives_ptx();
        match links_ptx {
            true if is_specific_target(&build.arch) => self.arch_or_specific(None).ok(),
            true => self.arch_or_own(None).ok(),
            false => None,
        }
    }
}

impl Build {
    pub(super) fn gives_ptx(&self) -> bool {
        self.arch.starts_with("compute_")
    }

    /// Compiles it in this process.
    pub(super) fn code(&self, toolkit: &Toolkit) -> Result<Vec<u8>> {
        let runtime = (self.launch == Launch::Device).then(|| toolkit.device_runtime()).transpose()?;
        let ptx = self.gives_ptx();
        let code =
            toolkit.nvrtc.compile(&self.name, &self.source, &self.all_headers(), &self.all_options(toolkit), ptx)?;
        match runtime {
            Some(runtime) => link::with_device_runtime(self, &code, &runtime),
            None => Ok(code),
        }
    }

    fn all_headers(&self) -> Vec<(&str, &str)> {
        SHARED_HEADERS.into_iter().chain(self.headers.iter().map(|(name, text)| (&**name, &**text))).collect()
    }

    /// The user's flags come first, so that their include folders are searched before the toolkit's.
    fn all_options(&self, toolkit: &Toolkit) -> Vec<String> {
        let mut options = [&self.flags[..], &self.options].concat();
        options.push(format!("--gpu-architecture={}", self.arch));
        if self.launch == Launch::Device {
            options.extend(["-rdc=true".into(), "-DULPSWEEP_DEVICE_LAUNCH".into()]);
        }
        options.extend(toolkit.include.iter().map(|folder| format!("-I{}", folder.display())));
        options
    }
}
