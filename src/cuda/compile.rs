//! From kernel source to loadable code.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

use super::{Compiler, Launch, Toolkit, cache, link};
use crate::{Result, hash};

static IN_CHILDREN: AtomicBool = AtomicBool::new(false);

/// What every kernel can include.
const SHARED_HEADERS: [(&str, &str); 1] = [("ulpsweep/launch.cuh", include_str!("../../kernels/launch.cuh"))];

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
        let code =
            if IN_CHILDREN.load(Relaxed) { Compiler::compile_in_kept(toolkit, self) } else { self.code(toolkit) };
        Ok(Image { code: code?, launch: self.launch })
    }

    /// [`Build::compile`] for sources that are slow to compile and include no file of the user's.
    pub fn compile_cached(&self) -> Result<Image> {
        let toolkit = Toolkit::get()?;
        let build =
            || if IN_CHILDREN.load(Relaxed) { Compiler::start(toolkit)?.compile(self) } else { self.code(toolkit) };
        let key = format!("{:?}", (&self.source, self.all_headers(), self.all_options(toolkit)));
        let code = if self.flags.is_empty() { cache::cached(toolkit, &key, build) } else { build() };
        Ok(Image { code: code?, launch: self.launch })
    }

    /// From now on, compiles run in copies of this program, which must be `ulpsweep`.
    pub fn use_child_processes() {
        IN_CHILDREN.store(true, Relaxed);
    }

    pub(super) fn code(&self, toolkit: &Toolkit) -> Result<Vec<u8>> {
        let runtime = (self.launch == Launch::Device).then(|| toolkit.device_runtime()).transpose()?;
        let ptx = self.arch.starts_with("compute_");
        let code =
            toolkit.nvrtc.compile(&self.name, &self.source, &self.all_headers(), &self.all_options(toolkit), ptx)?;
        match runtime {
            Some(runtime) => link::with_device_runtime(&self.name, &code, &self.arch, &runtime),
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
