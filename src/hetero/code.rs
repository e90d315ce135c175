//! One source, built for both sides.

use std::sync::OnceLock;
use std::thread;

use strum::VariantNames;

use super::rig::SIZES;
use super::script::{MAX_RANKS, Scenario, Verb};
use crate::cuda::{Build, Gpu, Image, Program};
use crate::host_compiler::HostBuild;
use crate::shared_library::SharedLibrary;
use crate::subject::Options;
use crate::{Error, Result, hash, scenario};

macro_rules! headers {
    ($($name:literal),+) => {
        [$((concat!("hetero/", $name), include_str!(concat!("../../kernels/hetero/", $name)))),+]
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

/// The objects of one header: one translation unit for each side, compiled on first use.
pub struct Unit {
    pub header: &'static str,
    objects: Vec<String>,
    options: Options,
    library: OnceLock<Result<SharedLibrary>>,
    image: OnceLock<Result<Image>>,
    program: OnceLock<Result<Program>>,
}

impl Unit {
    /// It holds every object of its header, so that its code does not depend on what a run selects.
    pub fn all(scenarios: &[Scenario], options: &Options) -> Vec<Self> {
        let mut units: Vec<Self> = Vec::new();
        for Scenario { header, object, .. } in scenarios {
            match units.iter_mut().find(|unit| unit.header == *header) {
                Some(unit) if unit.objects.contains(object) => {}
                Some(unit) => unit.objects.push(object.clone()),
                None => units.push(Self {
                    header,
                    objects: vec![object.clone()],
                    options: options.clone(),
                    library: OnceLock::new(),
                    image: OnceLock::new(),
                    program: OnceLock::new(),
                }),
            }
        }
        units
    }

    /// The name of an object's function on the host, and of its kernel.
    pub fn entry(object: &str) -> String {
        format!("hetero_{}", object.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
    }

    /// Compiles it, and gives a hash of the code.
    pub fn prepare(&self, for_device: bool) -> Result<String> {
        scenario::hash_with_cccl(&self.options.compiler_options(), "cuda/atomic", || {
            if !for_device {
                return Ok(self.library()?.hash());
            }
            thread::scope(|scope| {
                scope.spawn(|| self.library().ok());
                Ok(hash::of([self.image()?.hash(), self.library()?.hash()]))
            })
        })
    }

    pub fn library(&self) -> Result<&SharedLibrary> {
        // `--flag` is NVRTC's alone: the two compilers have few flags in common.
        let flags = Options { flags: Vec::new(), ..self.options.clone() }.compiler_options();
        let build = || HostBuild {
            name: format!("the host side of {}", self.header),
            source: self.source("host.h"),
            headers: headers(),
            options: Vec::new(),
            flags,
        };
        self.library.get_or_init(|| build().compile_cached()).as_ref().map_err(Error::clone)
    }

    pub fn image(&self) -> Result<&Image> {
        let compile = || {
            let build = Build {
                name: format!("the device side of {}", self.header),
                source: self.source("device.cuh"),
                headers: headers(),
                options: vec!["-std=c++17".into()],
                flags: self.options.compiler_options(),
                arch: Gpu::arch_or_own(self.options.arch.as_deref())?,
                ..Build::default()
            };
            build.compile_cached()
        };
        self.image.get_or_init(compile).as_ref().map_err(Error::clone)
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
