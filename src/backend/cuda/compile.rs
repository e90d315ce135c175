//! From kernel source to loadable code.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use serde::{Deserialize, Serialize};

use super::{Compiler, Feature, Gpu, Launch, Toolkit, cache, compile_built_in, link};
use crate::{Result, hash};

static IN_CHILDREN: AtomicBool = AtomicBool::new(false);

/// What every kernel can include.
const SHARED_HEADERS: [(&str, &str); 1] = [("ulpsweep/launch.cuh", include_str!("../../../kernels/launch.cuh"))];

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
    /// Such as `sm_90`, or `compute_80` for PTX that the driver finishes.
    pub arch: String,
    pub launch: Launch,
    /// The architecture that PTX is linked for, if it launches from the device. By default it is the card's.
    pub link_arch: Option<String>,
    /// Whether the source is ours, so that a failure to compile is not bad input.
    pub built_in: bool,
    /// What the source uses that some toolkits or architectures lack.
    pub features: Vec<Feature>,
}

/// Compiled code.
#[derive(Clone, Debug)]
pub struct Image {
    /// A cubin, or PTX with a closing NUL.
    pub code: Vec<u8>,
    pub launch: Launch,
}

impl Image {
    pub fn hash(&self) -> String {
        hash::of([&self.code])
    }
}

impl Build {
    pub fn compile(&self) -> Result<Image> {
        let toolkit = Toolkit::get()?;
        self.image(|build| match IN_CHILDREN.load(Relaxed) {
            true => Compiler::compile_in_kept(toolkit, build),
            false => build.code(toolkit),
        })
    }

    /// [`Build::compile`] for sources that are slow to compile and include no file of the user's.
    pub fn compile_cached(&self) -> Result<Image> {
        let toolkit = Toolkit::get()?;
        self.image(|build| {
            let compile = || match IN_CHILDREN.load(Relaxed) {
                true => Compiler::start(toolkit)?.compile(build),
                false => build.code(toolkit),
            };
            let inputs = (&build.source, build.all_headers(), build.all_options(toolkit), &build.link_arch);
            if build.flags.is_empty() { cache::cached(toolkit, &format!("{inputs:?}"), compile) } else { compile() }
        })
    }

    /// Fails if the toolkit is known to be unable to build it.
    pub fn check(&self) -> Result<()> {
        let toolkit = Toolkit::get()?;
        toolkit.check_arch(&self.arch)?;
        Feature::check_all(&self.features, &self.flags, Some(&self.arch))?;
        if self.launch == Launch::Device { toolkit.device_runtime().map(drop) } else { Ok(()) }
    }

    fn image(&self, compile: impl Fn(&Self) -> Result<Vec<u8>>) -> Result<Image> {
        self.check()?;
        let link_arch = self.link_arch.clone().or_else(|| self.card_to_link_for());
        let with_flags =
            |flags: &[String]| compile(&Self { flags: flags.into(), link_arch: link_arch.clone(), ..self.clone() });
        let code = if self.built_in { compile_built_in(&self.flags, with_flags) } else { with_flags(&self.flags) };
        Ok(Image { code: code?, launch: self.launch })
    }

    /// Linking turns PTX into machine code, which runs only on the architecture that it was made for.
    fn card_to_link_for(&self) -> Option<String> {
        let links_ptx = self.launch == Launch::Device && self.gives_ptx();
        links_ptx.then(Gpu::get)?.ok().map(|gpu| gpu.arch.clone())
    }

    pub(super) fn gives_ptx(&self) -> bool {
        self.arch.starts_with("compute_")
    }

    /// From now on, compiles run in copies of this program, which must be `ulpsweep`.
    pub fn use_child_processes() {
        IN_CHILDREN.store(true, Relaxed);
    }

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
