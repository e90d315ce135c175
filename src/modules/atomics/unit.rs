//! A translation unit that many sweeps share, compiled and loaded once.

use std::sync::{Arc, OnceLock};

use crate::backend::cuda::{Build, Feature, Gpu, Image, Kernel, Program};
use crate::modules::scenario;
use crate::subject::Options;
use crate::{Error, Result};

const HEADERS: [(&str, &str); 2] =
    [scenario::BITS_HEADER, ("ulpsweep/contention.cuh", include_str!("../../../kernels/atomics/contention.cuh"))];

/// A file of `kernels/atomics/`, and what it needs for any of its kernels.
pub struct SourceFile {
    pub name: &'static str,
    pub text: &'static str,
    /// Each becomes a macro whose name begins with `ULPSWEEP_`.
    pub constants: Vec<(&'static str, u64)>,
    pub features: Vec<Feature>,
}

/// One kernel of a unit.
#[derive(Clone)]
pub struct Entry {
    /// The arguments of one use of the source's `SCENARIO` macro.
    pub arguments: String,
    /// What it needs beyond the rest of its unit. Where that is missing, it is left out.
    pub features: Vec<Feature>,
}

pub struct Unit {
    /// All but the list of kernels, and the architecture, which may be the card's.
    build: Build,
    entries: Vec<Entry>,
    arch: Option<String>,
    image: OnceLock<Result<Image>>,
    program: OnceLock<Result<Program>>,
}

impl Unit {
    pub fn new(file: SourceFile, entries: Vec<Entry>, options: &Options) -> Arc<Self> {
        let build = Build {
            name: format!("the atomics module's {}", file.name),
            source: file.text.into(),
            headers: HEADERS.map(|(name, text)| (name.into(), text.into())).into(),
            options: file.constants.iter().map(|(name, value)| format!("-DULPSWEEP_{name}={value}")).collect(),
            flags: options.compiler.arguments(),
            launch: options.gpu.launch,
            built_in: true,
            features: file.features,
            ..Build::default()
        };
        Arc::new(Self::of(build, entries, options.gpu.arch.clone()))
    }

    fn of(build: Build, entries: Vec<Entry>, arch: Option<String>) -> Self {
        Self { build, entries, arch, image: OnceLock::new(), program: OnceLock::new() }
    }

    /// The view of a sweep that needs only the kernel of `entry`.
    pub fn part(self: &Arc<Self>, entry: Entry) -> Part {
        let features = [&self.build.features[..], &entry.features].concat();
        let build = Build { features, ..self.build.clone() };
        let alone = Self::of(build, vec![Entry { features: Vec::new(), ..entry.clone() }], self.arch.clone());
        Part { entry, shared: self.clone(), alone }
    }

    pub fn build(&self) -> Result<Build> {
        let mut build = Build { arch: Gpu::arch_or_own(self.arch.as_deref())?, ..self.build.clone() };
        let entries = self.entries.iter().filter(|entry| self.can_hold(entry));
        let list = entries.map(|entry| format!("SCENARIO({})\n", entry.arguments)).collect();
        build.headers.push(("ulpsweep/scenarios.h".into(), list));
        Ok(build)
    }

    fn can_hold(&self, entry: &Entry) -> bool {
        let check = |arch: String| Feature::check_all(&entry.features, &self.build.flags, Some(&arch));
        Gpu::arch_or_own(self.arch.as_deref()).and_then(check).is_ok()
    }

    pub fn code_hash(&self) -> Result<String> {
        self.program()?;
        let hash = self.image()?.hash();
        match self.build.features.contains(&Feature::Libcudacxx) {
            true => scenario::hash_with_cccl(hash, &self.build.flags),
            false => Ok(hash),
        }
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        self.program()?.kernel(name)
    }

    fn image(&self) -> Result<&Image> {
        self.image.get_or_init(|| self.build()?.compile_cached()).as_ref().map_err(Error::clone)
    }

    fn program(&self) -> Result<&Program> {
        let load = || {
            let image = self.image()?;
            // Not `Unavailable`, which an optional sweep would skip: the card is there, and something is broken.
            let unfit = |cause| Error::Unfinished(format!("this GPU cannot run the compiled kernel: {cause}"));
            Gpu::get()?.load(image).map_err(unfit)
        };
        self.program.get_or_init(load).as_ref().map_err(Error::clone)
    }
}

/// One kernel of a shared unit. It is compiled alone if the unit does not compile, which may be another's fault.
pub struct Part {
    entry: Entry,
    shared: Arc<Unit>,
    alone: Unit,
}

impl Part {
    /// The unit that holds the kernel, or that says why nothing can.
    pub fn unit(&self) -> &Unit {
        let planned = self.planned();
        if matches!(planned.image(), Err(Error::Unfinished(_))) { &self.alone } else { planned }
    }

    /// As [`Part::unit`], but before anything is compiled.
    pub fn planned(&self) -> &Unit {
        if self.shared.can_hold(&self.entry) { &self.shared } else { &self.alone }
    }
}
