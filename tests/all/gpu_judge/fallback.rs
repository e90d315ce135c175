//! A sweep that the GPU cannot judge says why.

use ulpsweep::Result;
use ulpsweep::gpu_judge::{Batch, Choice, Process, Residence, Resident};
use ulpsweep::plan::suite;
use ulpsweep::reference::Function;
use ulpsweep::report::{JudgedOn, Label};
use ulpsweep::subject::{Options, Subject};
use ulpsweep::sweep::{Domain, Engine, Judge, PerSubject, Rule, Slot, Source};

use crate::support::{arguments, backend, cuda_builds};

const ONE_LANE: Residence = Residence::Gpu { lanes: 1 };

fn sweep_of(op: &str, format: &str) -> (Judge, Domain) {
    let function = Function::named(op, format).unwrap();
    let domain = Domain::new(function, None).unwrap();
    (Judge { function: function.numbered(domain.numbering()), rule: Rule::default(), waivers: Vec::new() }, domain)
}

/// A subject whose results the GPU's judge cannot reach.
struct OutOfReach(Box<dyn Source>);

impl Source for OutOfReach {
    fn code_hash(&self) -> String {
        self.0.code_hash()
    }

    fn block_len(&self) -> usize {
        self.0.block_len()
    }

    fn slot<'a>(&'a self, domain: &'a Domain) -> Result<Box<dyn Slot + 'a>> {
        self.0.slot(domain)
    }
}

impl Resident for OutOfReach {
    fn process(&self) -> Process {
        Process::OtherGpu
    }

    fn compute(&self, _: &Batch) -> Result<Vec<u64>> {
        unreachable!("the judge was not opened")
    }
}

#[test]
fn a_judge_that_cannot_be_set_up_leaves_the_same_tally_and_its_reason() {
    let (judge, domain) = sweep_of("add", "f16");
    let (cpu, options) = (Subject::CPU, Options::default());
    let subject = OutOfReach(cpu.kind.open(cpu.opening(judge.function, &options, backend())).unwrap());
    let engine = Engine::new(&judge, &domain, &subject);
    let run = |choice: Choice| {
        choice.plan(&judge, &domain, PerSubject::alone(ONE_LANE), None).unwrap().run(
            &backend().cuda,
            &engine,
            PerSubject::alone(&subject),
            7..8,
            &|_| (),
        )
    };
    let findings = run(Choice::Auto).unwrap();
    assert_eq!(findings.note, "judged on the CPU: the GPU cannot judge, since --device and --gpu name different GPUs");
    assert!(findings.judged_on == JudgedOn::Cpu && findings.tally == engine.run(7..8, &|_| ()).unwrap());
    assert!(run(Choice::Gpu).is_err());
}

#[test]
fn only_a_sweep_that_the_gpu_would_speed_up_gives_a_reason() {
    let note = |choice: Choice, op, format, residence| {
        let (judge, domain) = sweep_of(op, format);
        choice.note(&judge, &domain, PerSubject::alone(residence)).unwrap_or_default()
    };
    let unreachable = Residence::Unreachable("a reason");
    for choice in [Choice::Auto, Choice::Gpu] {
        assert_eq!(note(choice, "add", "f16", unreachable), "judged on the CPU: a reason");
        assert!(note(choice, "exp", "f32", Residence::Gpu { lanes: 2 }).contains("32 bits"));
        assert_eq!(note(choice, "exp", "f32", ONE_LANE), "");
        assert_eq!(note(choice, "exp", "f16", ONE_LANE), "");
        assert_eq!(note(choice, "add", "f16", Residence::Host), "");
    }
    assert_eq!(note(Choice::Cpu, "add", "f16", unreachable), "");
}

/// So none of them has a reason to give.
#[test]
#[ignore = "needs NVRTC"]
fn the_gpu_judges_every_large_sweep_of_the_nightly_suite() {
    let plan = suite::load("nightly", arguments("--arch sm_90")).unwrap().plan().unwrap();
    // A product has a small tile for each of its shapes, so its inputs tell its size.
    let is_large =
        |label: &Label| if label.module == "products" { label.planned >= 1 << 26 } else { label.tiles >= 64 };
    let large = plan.iter().filter(|own| own.sweep.needs().includes_gpu() && is_large(own.sweep.label()));
    let judged: Vec<_> = large.collect();
    assert!(judged.len() > 100);
    for planned in judged {
        let has_judge = cuda_builds(planned).iter().any(|build| build.name.contains("judge"));
        assert!(has_judge, "{}", planned.sweep.label().sweep);
    }
}
