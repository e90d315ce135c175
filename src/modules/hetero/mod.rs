//! The hetero module: one libcu++ object, used in turn and at once by host and device.
//!
//! - A **step** is one call on the object, by one or more threads of one side.
//! - A **round** is the steps up to a fence, and the checks after it.
//! - A **scenario** is the rounds of an object's life. With a kind of memory, it is one sweep.
//! - An **assignment** gives each step a side. A sweep plays its scenario once for each.

mod code;
mod play;
mod rig;
mod scenarios;
mod script;
mod sides;
mod tickets;

use std::ops::Range;
use std::sync::Arc;
use std::thread;

pub use code::Unit;
use rig::{Memory, Rig};
use script::{Round, Scenario};

use crate::backend::cuda::{Attribute, Build, Gpu, Launch};
use crate::backend::{Backend, Needs};
use crate::modules::{Matrix, Module, Sweep};
use crate::report::{Findings, Label};
use crate::subject::{Options, Setting, Subject};
use crate::sweep::Progress;
use crate::{Error, Result};

pub const MODULE: Module = Module {
    name: "hetero",
    about: "a libcu++ object whose steps move between host and device",
    ops: || names(|scenario| scenario.op),
    formats: || names(|scenario| scenario.format),
    reads: &[Setting::Flags, Setting::Preprocessor, Setting::Arch],
    // Even `cpu` is compiled here.
    reads_for_any_subject: &[Setting::Preprocessor],
    plan,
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

/// Every translation unit of the module.
pub fn units(options: &Options) -> Vec<Unit> {
    Unit::all(&scenarios::all(), options)
}

fn plan(matrix: &Matrix) -> Result<Vec<Box<dyn Sweep>>> {
    let unit_options = matrix.options(Launch::Host);
    let units: Vec<Arc<Unit>> = units(&unit_options).into_iter().map(Arc::new).collect();
    let mut host_options = unit_options.clone();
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
                (&[Memory::Pinned, Memory::Managed, Memory::Variable], unit_options.clone())
            }
            _ => continue,
        };
        for scenario in &scenarios {
            let unit = units.iter().find(|unit| unit.holds(scenario)).expect("each object has a unit");
            let alone = Arc::new(Unit::alone(scenario, &unit_options));
            for &memory in memories {
                let label = label(scenario, memory, &subject, &options);
                sweeps.push(Box::new(HeteroSweep {
                    label,
                    scenario: scenario.clone(),
                    memory,
                    shared: unit.clone(),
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
    shared: Arc<Unit>,
    /// Serves if the shared unit does not compile, which may be another object's fault.
    alone: Arc<Unit>,
}

impl HeteroSweep {
    fn unit(&self) -> &Arc<Unit> {
        match self.shared.prepare(self.memory != Memory::Heap) {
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
        if self.memory == Memory::Heap { Needs::Toolkit } else { Needs::Gpu }
    }

    fn known_fault(&self) -> Option<&'static str> {
        self.scenario.known_fault.map(|fault| fault.reason)
    }

    fn builds(&self, _backend: &'static Backend) -> Result<Vec<Build>> {
        (self.memory != Memory::Heap).then(|| self.shared.device_build()).into_iter().collect()
    }

    fn prepare(&self, _backend: &'static Backend) -> Result<String> {
        if self.scenario.rounds.iter().any(Round::is_contest) && thread::available_parallelism()?.get() < 2 {
            return Err(Error::Unsupported("threads need two cores to contend".into()));
        }
        if self.memory != Memory::Heap {
            let gpu = Gpu::get()?;
            // Before that, threads of a warp cannot wait for each other, and libcu++ has no waits.
            if gpu.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? < 7 {
                return Err(Error::Unsupported(format!("the hetero module needs sm_70 or later, not {}", gpu.arch)));
            }
            self.memory.check_support(self.scenario.width() > 1, |attribute| Ok(gpu.attribute(attribute)? != 0))?;
        }
        self.unit().prepare(self.memory != Memory::Heap)
    }

    fn run(&self, _backend: &'static Backend, _: Range<u64>, _: Progress) -> Result<Findings> {
        self.prepare(_backend)?;
        play::play(&self.label, &self.scenario, Rig::new(self.unit(), &self.scenario.object, self.memory)?)
    }
}
