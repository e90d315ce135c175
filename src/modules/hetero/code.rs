//! One source, built for both sides.

use std::sync::Arc;
use std::thread;

use strum::VariantNames;

use super::fixture::SIZES;
use super::script::{MAX_RANKS, Scenario, Verb};
use crate::backend::cuda::{Build, Cuda, Feature, Recipe, Unit};
use crate::backend::host::{HostBuild, SharedLibrary};
use crate::backend::{Backend, Lazy, compile_built_in};
use crate::modules::scenario;
use crate::subject::{CompilerOptions, Options};
use crate::{Result, hash};

macro_rules! headers {
    ($($name:literal),+) => {
        [$((concat!("hetero/", $name), include_str!(concat!("../../../kernels/hetero/", $name)))),+]
    };
}
const HEADERS: &[(&str, &str)] = &headers!(
    "step.h",
    "tickets.h",
    "host.h",
    "device.cuh",
    "atomic.h",
    "flag.h",
    "latch.h",
    "barrier.h",
    "semaphore.h",
    "value.h"
);

/// The objects of one header that use the same features. They make one translation unit for each side.
pub struct Objects {
    header: &'static str,
    features: Vec<Feature>,
    /// The C++ type of each object.
    types: Vec<String>,
    options: Options,
}

impl Objects {
    /// Each group holds every object that it can, so that its code does not depend on what a run selects.
    pub fn grouped(scenarios: &[Scenario], options: &Options) -> Vec<Self> {
        let mut groups: Vec<Self> = Vec::new();
        for scenario in scenarios {
            let alone = Self::alone(scenario, options);
            match groups.iter_mut().find(|group| group.header == alone.header && group.features == alone.features) {
                Some(group) if group.holds(scenario) => {}
                Some(group) => group.types.extend(alone.types),
                None => groups.push(alone),
            }
        }
        groups
    }

    /// A group with just this scenario's object.
    pub fn alone(scenario: &Scenario, options: &Options) -> Self {
        Self {
            header: scenario.header,
            features: features(scenario),
            types: vec![scenario.object.clone()],
            options: options.clone(),
        }
    }

    pub fn holds(&self, scenario: &Scenario) -> bool {
        self.types.contains(&scenario.object)
    }

    fn compile_for_host(&self, backend: &'static Backend) -> Result<SharedLibrary> {
        // `--flag` is NVRTC's alone: the two compilers have few flags in common.
        let flags = CompilerOptions { flags: Vec::new(), ..self.options.compiler.clone() }.arguments();
        backend.cuda.check_features(&self.features, &flags, None)?;
        compile_built_in(&flags, |flags| {
            let build = HostBuild {
                name: format!("the host side of {}", self.header),
                source: self.source("host.h"),
                headers: headers(),
                flags: flags.into(),
                ..HostBuild::default()
            };
            backend.host.compile_cached(&build, backend.cuda.host_headers()?, backend.cuda.toolkit()?.files_hash())
        })
    }

    /// `side` is the header that defines `HETERO_OBJECT` for the host or for the device.
    fn source(&self, side: &str) -> String {
        let entry = |object: &String| format!("HETERO_OBJECT({}, {object})\n", entry_name(object));
        let entries: String = self.types.iter().map(entry).collect();
        format!("#include \"hetero/{}\"\n#include \"hetero/{side}\"\nnamespace hetero {{\n{entries}}}\n", self.header)
    }
}

impl Recipe for Objects {
    fn build(&self, cuda: &'static Cuda) -> Result<Build> {
        Ok(Build {
            name: format!("the device side of {}", self.header),
            source: self.source("device.cuh"),
            headers: headers(),
            options: vec!["-std=c++17".into()],
            flags: self.options.compiler.arguments(),
            arch: cuda.arch_or_own(self.options.gpu.arch.as_deref())?,
            built_in: true,
            features: self.features.clone(),
            ..Build::default()
        })
    }
}

/// The code of some objects for both sides. Each side is compiled on first use.
pub struct Code {
    pub device: Arc<Unit<Objects>>,
    host: Lazy<SharedLibrary>,
}

impl Code {
    pub fn new(objects: Objects) -> Arc<Self> {
        Arc::new(Self { device: Unit::new(objects), host: Lazy::default() })
    }

    pub fn objects(&self) -> &Objects {
        &self.device.recipe
    }

    pub fn library(&self, backend: &'static Backend) -> Result<&SharedLibrary> {
        self.host.get(|| self.objects().compile_for_host(backend))
    }

    /// Compiles the host's side, and the device's if it is used, and gives a hash of the code.
    pub fn prepare(&self, backend: &'static Backend, uses_device: bool) -> Result<String> {
        let hash = match uses_device {
            false => self.library(backend)?.hash(),
            true => thread::scope(|scope| -> Result<String> {
                // The two compilers work at the same time.
                scope.spawn(|| self.library(backend).ok());
                Ok(hash::of([self.device.image(&backend.cuda)?.hash(), self.library(backend)?.hash()]))
            })?,
        };
        backend.cuda.hash_with_cccl(hash, &self.objects().options.compiler.arguments())
    }
}

/// The name of an object's function on the host, and of its kernel.
pub fn entry_name(object: &str) -> String {
    format!("hetero_{}", object.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}

fn features(scenario: &Scenario) -> Vec<Feature> {
    let own = match (scenario.op, scenario.format) {
        ("atomic_ref", "i8" | "u8" | "i16" | "u16") => Some(Feature::SmallAtomicRef),
        ("optional", _) => Some(Feature::Optional),
        ("variant", _) => Some(Feature::Variant),
        _ => None,
    };
    own.into_iter().chain([Feature::Libcudacxx]).collect()
}

fn headers() -> Vec<(String, String)> {
    let sizes = SIZES.map(|(name, bytes)| format!("{name} = {bytes}")).join(", ");
    let verbs = format!(
        "#pragma once\nnamespace hetero {{\nenum class Verb {{ {} }};\n\
        constexpr unsigned {sizes}, MAX_RANKS = {MAX_RANKS};\n}}\n",
        Verb::VARIANTS.join(", ")
    );
    let files = HEADERS.iter().chain([&scenario::BITS_HEADER]).map(|&(name, text)| (name.into(), text.into()));
    files.chain([("hetero/verbs.h".into(), verbs)]).collect()
}
