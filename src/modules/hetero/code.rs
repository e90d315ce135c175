//! One source, built for both sides.

use std::sync::OnceLock;
use std::thread;

use strum::VariantNames;

use super::rig::SIZES;
use super::script::{MAX_RANKS, Scenario, Verb};
use crate::backend::cuda::{Build, Feature, Gpu, Image, Program, compile_built_in};
use crate::backend::host::HostBuild;
use crate::backend::host::shared_library::SharedLibrary;
use crate::modules::scenario;
use crate::subject::{CompilerOptions, Options};
use crate::{Error, Result, hash};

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

/// The objects of one header that use the same features: one translation unit for each side, compiled on first use.
pub struct Unit {
    pub header: &'static str,
    features: Vec<Feature>,
    objects: Vec<String>,
    options: Options,
    library: OnceLock<Result<SharedLibrary>>,
    image: OnceLock<Result<Image>>,
    program: OnceLock<Result<Program>>,
}

impl Unit {
    /// A unit holds every object that it can, so that its code does not depend on what a run selects.
    pub fn all(scenarios: &[Scenario], options: &Options) -> Vec<Self> {
        let mut units: Vec<Self> = Vec::new();
        for scenario in scenarios {
            let alone = Self::alone(scenario, options);
            match units.iter_mut().find(|unit| unit.header == alone.header && unit.features == alone.features) {
                Some(unit) if unit.holds(scenario) => {}
                Some(unit) => unit.objects.extend(alone.objects),
                None => units.push(alone),
            }
        }
        units
    }

    /// A unit with just this scenario's object.
    pub fn alone(scenario: &Scenario, options: &Options) -> Self {
        Self {
            header: scenario.header,
            features: features(scenario),
            objects: vec![scenario.object.clone()],
            options: options.clone(),
            library: OnceLock::new(),
            image: OnceLock::new(),
            program: OnceLock::new(),
        }
    }

    pub fn holds(&self, scenario: &Scenario) -> bool {
        self.objects.contains(&scenario.object)
    }

    /// The name of an object's function on the host, and of its kernel.
    pub fn entry(object: &str) -> String {
        format!("hetero_{}", object.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
    }

    /// Compiles it, and gives a hash of the code.
    pub fn prepare(&self, for_device: bool) -> Result<String> {
        let hash = match for_device {
            false => self.library()?.hash(),
            true => thread::scope(|scope| -> Result<String> {
                scope.spawn(|| self.library().ok());
                Ok(hash::of([self.image()?.hash(), self.library()?.hash()]))
            })?,
        };
        scenario::hash_with_cccl(hash, &self.options.compiler.arguments())
    }

    pub fn library(&self) -> Result<&SharedLibrary> {
        let build = |flags: &[String]| HostBuild {
            name: format!("the host side of {}", self.header),
            source: self.source("host.h"),
            headers: headers(),
            flags: flags.into(),
            ..HostBuild::default()
        };
        let compile = || {
            // `--flag` is NVRTC's alone: the two compilers have few flags in common.
            let flags = CompilerOptions { flags: Vec::new(), ..self.options.compiler.clone() }.arguments();
            Feature::check_all(&self.features, &flags, None)?;
            compile_built_in(&flags, |flags| build(flags).compile_cached())
        };
        self.library.get_or_init(compile).as_ref().map_err(Error::clone)
    }

    pub fn device_build(&self) -> Result<Build> {
        Ok(Build {
            name: format!("the device side of {}", self.header),
            source: self.source("device.cuh"),
            headers: headers(),
            options: vec!["-std=c++17".into()],
            flags: self.options.compiler.arguments(),
            arch: Gpu::arch_or_own(self.options.gpu.arch.as_deref())?,
            built_in: true,
            features: self.features.clone(),
            ..Build::default()
        })
    }

    pub fn image(&self) -> Result<&Image> {
        self.image.get_or_init(|| self.device_build()?.compile_cached()).as_ref().map_err(Error::clone)
    }

    pub fn program(&self) -> Result<&Program> {
        self.program.get_or_init(|| Gpu::get()?.load(self.image()?)).as_ref().map_err(Error::clone)
    }

    fn source(&self, side: &str) -> String {
        let entry = |object: &String| format!("HETERO_OBJECT({}, {object})\n", Self::entry(object));
        let entries: String = self.objects.iter().map(entry).collect();
        format!("#include \"hetero/{}\"\n#include \"hetero/{side}\"\nnamespace hetero {{\n{entries}}}\n", self.header)
    }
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
