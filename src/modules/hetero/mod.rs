//! The hetero module: one libcu++ object, used in turn and at once by host and device.
//!
//! - A **step** is one call on the object, by one or more threads of one side.
//! - A **round** is the steps up to a fence, and the checks after it.
//! - A **scenario** is the rounds of an object's life. With a kind of memory, it is one sweep.
//! - An **assignment** gives each step a side. A sweep plays its scenario once for each.

mod code;
mod fixture;
mod memory;
mod play;
mod scenarios;
mod script;
mod sides;
mod tickets;

use std::ops::Range;
use std::sync::Arc;
use std::thread;

use code::{Code, Objects};
use fixture::Fixture;
use memory::Memory;
use script::{Round, Scenario};

use crate::backend::cuda::{Attribute, Recipe};
use crate::backend::{Backend, DeviceCode, Launch, Needs};
use crate::modules::{Matrix, Module, Sweep};
use crate::report::{Findings, Label};
use crate::subject::{OptionGroup, Options, Subject};
use crate::sweep::Progress;
use crate::{Error, Result};

pub const MODULE: Module = Module {
    name: "hetero",
    about: "a libcu++ object whose steps move between host and device",
    ops: || names(|scenario| scenario.op),
    formats: || names(|scenario| scenario.format),
    reads: &[OptionGroup::Flags, OptionGroup::Preprocessor, OptionGroup::Arch],
    // Even `cpu` is compiled here.
    reads_for_any_subject: &[OptionGroup::Preprocessor],
    is_implied: |_| false,
    plan,
    diagnose: |_, _| String::new(),
    evaluator: None,
};

fn names(of: fn(&Scenario) -> &'static str) -> Vec<String> {
    let mut names = Vec::new();
    for name in scenarios::all().iter().map(of).map(String::from) {
        if !name.is_empty() && !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

fn plan(matrix: &Matrix) -> Result<Vec<Box<dyn Sweep>>> {
    let device_options = matrix.options(Launch::Host).for_subjects(&[&Subject::CUDA]);
    let codes: Vec<Arc<Code>> =
        Objects::grouped(&scenarios::all(), &device_options).into_iter().map(Code::new).collect();
    let mut host_options = device_options.clone();
    host_options.compiler.flags.clear();
    host_options.gpu.arch = None;
    let mut scenarios = scenarios::all();
    for scenario in scenarios.iter_mut().filter(|scenario| matrix.ops.iter().any(|op| op == scenario.op)) {
        scenario.known_fault = None;
    }
    let mut sweeps: Vec<Box<dyn Sweep>> = Vec::new();
    for subject in matrix.subjects() {
        let (memories, options): (&[Memory], _) = match subject {
            _ if subject == Subject::CPU => (&[Memory::Heap], host_options.clone()),
            _ if subject == Subject::CUDA => {
                (&[Memory::Pinned, Memory::Managed, Memory::Variable], device_options.clone())
            }
            _ => continue,
        };
        for scenario in &scenarios {
            let shared = codes.iter().find(|code| code.objects().holds(scenario)).expect("each object has a group");
            let alone = Code::new(Objects::alone(scenario, &device_options));
            for &memory in memories {
                let label = label(scenario, memory, &subject, &options);
                sweeps.push(Box::new(HeteroSweep {
                    label,
                    scenario: scenario.clone(),
                    memory,
                    shared: shared.clone(),
                    alone: alone.clone(),
                }));
            }
        }
    }
    Ok(sweeps)
}

fn label(scenario: &Scenario, memory: Memory, subject: &Subject, options: &Options) -> Label {
    let label = Label {
        module: MODULE.name.into(),
        op: scenario.op.into(),
        format: scenario.format.into(),
        variant: format!("{}/{memory}", scenario.name),
        launch: if memory == Memory::Heap { String::new() } else { Launch::Host.to_string() },
        planned: play::planned(scenario, memory != Memory::Heap),
        ..Label::default()
    };
    crate::modules::scenario::label(label, subject, options, [])
}

struct HeteroSweep {
    label: Label,
    scenario: Scenario,
    memory: Memory,
    shared: Arc<Code>,
    /// This serves if the shared code does not compile, which may be another object's fault.
    alone: Arc<Code>,
}

impl HeteroSweep {
    fn uses_device(&self) -> bool {
        self.memory != Memory::Heap
    }

    fn code(&self, backend: &'static Backend) -> &Code {
        match self.shared.prepare(backend, self.uses_device()) {
            Err(Error::Unfinished(_)) => &self.alone,
            _ => &self.shared,
        }
    }
}

impl Sweep for HeteroSweep {
    fn label(&self) -> &Label {
        &self.label
    }

    fn needs(&self) -> Needs {
        if self.uses_device() { Needs::CUDA_GPU } else { Needs::CUDA_TOOLKIT }
    }

    fn known_fault(&self) -> Option<&'static str> {
        self.scenario.known_fault.map(|fault| fault.reason)
    }

    fn builds(&self, backend: &'static Backend) -> Result<Vec<DeviceCode>> {
        self.uses_device()
            .then(|| self.shared.objects().build(&backend.cuda).map(DeviceCode::Cuda))
            .into_iter()
            .collect()
    }

    fn prepare(&self, backend: &'static Backend) -> Result<String> {
        if self.scenario.rounds.iter().any(Round::is_contest) && thread::available_parallelism()?.get() < 2 {
            return Err(Error::Unsupported("threads need two cores to contend".into()));
        }
        if self.uses_device() {
            let gpu = backend.cuda.gpu()?;
            // Before sm_70, threads of a warp cannot wait for each other, and libcu++ has no waits.
            if gpu.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? < 7 {
                return Err(Error::Unsupported(format!("the hetero module needs sm_70 or later, not {}", gpu.arch)));
            }
            self.memory.check_support(self.scenario.width() > 1, |attribute| Ok(gpu.attribute(attribute)? != 0))?;
        }
        self.code(backend).prepare(backend, self.uses_device())
    }

    fn run(&self, backend: &'static Backend, _: Range<u64>, _: Progress) -> Result<Findings> {
        self.prepare(backend)?;
        let fixture = Fixture::new(backend, self.code(backend), &self.scenario.object, self.memory)?;
        play::play(&self.label, &self.scenario, fixture)
    }
}
