//! A translation unit that many sweeps share, compiled and loaded once.

use std::sync::{Arc, OnceLock};

use crate::cuda::{Build, Gpu, Kernel, Program};
use crate::subject::Options;
use crate::{Error, Result, scenario};

const HEADERS: [(&str, &str); 2] =
    [scenario::BITS_HEADER, ("ulpsweep/contention.cuh", include_str!("../../kernels/atomics/contention.cuh"))];

pub struct Unit {
    /// All but the architecture, which may be the card's.
    build: Build,
    arch: Option<String>,
    loaded: OnceLock<Result<(Program, String)>>,
}

impl Unit {
    /// Each of `scenarios` is the arguments of one use of the source's `SCENARIO` macro, and each of
    /// `constants` becomes a macro whose name begins with `ULPSWEEP_`.
    pub fn new(
        name: &str,
        source: &str,
        scenarios: impl Iterator<Item = String>,
        constants: &[(&str, u64)],
        options: &Options,
    ) -> Arc<Self> {
        let list = scenarios.map(|arguments| format!("SCENARIO({arguments})\n")).collect::<String>();
        let headers = HEADERS.into_iter().chain([("ulpsweep/scenarios.h", &*list)]);
        let build = Build {
            name: format!("the atomics module's {name}"),
            source: source.into(),
            headers: headers.map(|(name, text)| (name.into(), text.into())).collect(),
            options: constants.iter().map(|(name, value)| format!("-DULPSWEEP_{name}={value}")).collect(),
            flags: options.compiler_options(),
            arch: String::new(),
            launch: options.launch,
        };
        Arc::new(Self { build, arch: options.arch.clone(), loaded: OnceLock::new() })
    }

    pub fn build(&self) -> Result<Build> {
        Ok(Build { arch: Gpu::arch_or_own(self.arch.as_deref())?, ..self.build.clone() })
    }

    pub fn code_hash(&self) -> Result<String> {
        let hash = || Ok(self.load()?.1.clone());
        match self.build.source.contains("#include <cuda/atomic>") {
            true => scenario::hash_with_cccl(&self.build.flags, "cuda/atomic", hash),
            false => hash(),
        }
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        self.load()?.0.kernel(name)
    }

    fn load(&self) -> Result<&(Program, String)> {
        let load = || {
            let image = self.build()?.compile_cached()?;
            // Not `Unavailable`, which an optional sweep would skip: the card is there, and something is broken.
            let unfit = |cause| Error::Unfinished(format!("this GPU cannot run the compiled kernel: {cause}"));
            Ok((Gpu::get()?.load(&image).map_err(unfit)?, image.hash()))
        };
        self.loaded.get_or_init(load).as_ref().map_err(Error::clone)
    }
}
