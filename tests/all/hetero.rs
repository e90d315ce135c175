//! The hetero module. Faults are planted in libcu++ itself, by headers that `-I` puts before the toolkit's.

use ulpsweep::report::{Report, Status, SweepResult};

use crate::support::{Ran, Scratch, backend};

/// A libcu++ header, a class in it, and a class `Faulty` that takes its place and is wrong under `#if WRONG`.
struct Fault<'a> {
    header: &'a str,
    class: &'a str,
    definition: String,
}

/// The side on which `WRONG` is defined.
const ON_HOST: &str = "!defined(__CUDACC_RTC__)";
const ON_DEVICE: &str = "defined(__CUDACC_RTC__)";

impl Fault<'_> {
    fn latch(members: &str) -> Self {
        let definition = format!(
            "template <thread_scope S> struct Faulty : latch<S> {{ using latch<S>::latch;\n#if WRONG\n{members}\n#endif\n}};"
        );
        Self { header: "cuda/latch", class: "latch", definition }
    }

    /// `reset` forgets the value.
    fn leaky_optional() -> Self {
        let definition = "namespace std { template <class T> struct Faulty : optional<T> {\n#if WRONG\n\
            BOTH void reset() { new (this) Faulty; }\n#endif\n}; }";
        Self { header: "cuda/std/optional", class: "optional", definition: definition.into() }
    }

    /// `fetch_add` is a load and a store.
    fn plain_add() -> Self {
        let definition = "template <class T, thread_scope S> struct Faulty : atomic<T, S> { using atomic<T, S>::atomic;\n\
            #if WRONG\nBOTH T fetch_add(T x) { T old = this->load(); this->store(old + x); return old; }\n\
            #endif\n};";
        Self { header: "cuda/atomic", class: "atomic", definition: definition.into() }
    }

    /// `acquire` tests and takes in two steps.
    fn plain_semaphore() -> Self {
        let definition = "template <thread_scope S> struct Faulty : counting_semaphore<S> {\n\
            using counting_semaphore<S>::counting_semaphore;\n#if WRONG\nBOTH void acquire() {\n\
            std::atomic_ref<long long> count(*(long long*)this); while (count.load() <= 0) {} count.fetch_sub(1); }\n\
            #endif\n};";
        Self { header: "cuda/semaphore", class: "counting_semaphore", definition: definition.into() }
    }

    /// The value and some padding change places, so size and alignment stay the same.
    fn moved_member() -> Self {
        let definition = "struct Padding { int unused; };\ntemplate <class T, thread_scope S> struct Faulty :\n\
            #if WRONG\nPadding, atomic<T, S>\n#else\natomic<T, S>, Padding\n#endif\n{ using atomic<T, S>::atomic; };";
        Self { header: "cuda/atomic", class: "atomic", definition: definition.into() }
    }

    fn run(&self, side: &str, arguments: &str, code: i32) -> Report {
        let scratch = Scratch::new();
        let real = backend().cuda.toolkit().unwrap().header(self.header).unwrap();
        let Self { class, definition, .. } = self;
        let text = format!(
            "#pragma once\n#include {real:?}\n#include \"hetero/step.h\"\n#if {side}\n#define WRONG 1\n#endif\n\
            namespace cuda {{\n{definition}\n}}\n#define {class} Faulty\n"
        );
        scratch.write(&format!("faulty/{}", self.header), text);
        scratch.sweep(&format!("--module hetero -I faulty {arguments}"), code)
    }
}

const NO_WAIT: &str = "BOTH void wait() const {}";
/// It returns when the count is 1.
const ONE_SHORT: &str = "BOTH void wait() const { while (*(volatile long long*)this > 1) hetero::nap(); }";
/// It misses its wake-up.
const ENDLESS: &str = "BOTH void wait() const { if (!this->try_wait()) for (;;) hetero::nap(); }";

#[track_caller]
fn row<'a>(report: &'a Report, name: &str) -> &'a SweepResult {
    report.sweeps.iter().find(|sweep| sweep.label.sweep == format!("hetero/{name}")).expect(name)
}

/// What the failed checks of a row were.
#[track_caller]
fn failures<'a>(report: &'a Report, name: &str) -> Vec<&'a str> {
    let sweep = row(report, name);
    assert_eq!(sweep.status(), Status::Fail, "{name}: {}", sweep.reason());
    sweep.findings.tally.rows.iter().map(|row| &*row.detail).collect()
}

fn has_known_fault(sweep: &SweepResult) -> bool {
    sweep.label.op == "atomic_wrap" && !sweep.label.format.ends_with("32")
}

#[test]
fn bad_selections_are_refused() {
    let scratch = Scratch::new();
    scratch.run("run --module hetero --op lach").exits(2).complains("did you mean `latch`");
    scratch.run("run --module hetero --on cuda-packed").exits(2).complains("cuda-packed");
    scratch.run("run --module hetero --launch graph").exits(2).complains("--launch does not apply");
    scratch.run("run --module hetero --on cpu --flag=-G").exits(2).complains("--flag needs a subject");
    scratch.run("list").exits(0).prints("atomic_flag");
}

#[test]
#[ignore = "needs NVRTC and two free cores"]
fn the_host_side_passes_alike_each_time() {
    let scratch = Scratch::new();
    let [first, _] = ["first", "second"].map(|out| scratch.sweep(&format!("--module hetero --on cpu --out {out}"), 0));
    for sweep in &first.sweeps {
        let status = if has_known_fault(sweep) { Status::Waived } else { Status::Pass };
        assert_eq!(sweep.status(), status, "{}: {}", sweep.label.sweep, sweep.reason());
    }
    assert!(first.count(Status::Pass) > 40 && first.count(Status::Waived) == 4);
    scratch.run("diff first second").exits(0);

    assert!(first.waivers.len() == 4 && first.waivers.iter().all(|waiver| waiver.matched == 1));
    let named = scratch.run("run --module hetero --op atomic_wrap --on cpu");
    named.exits(1).prints("after fetch_max(0x5), load on the host: got 0, want 5");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_missing_compiler_is_a_row_that_says_what_to_install() {
    let scratch = Scratch::new();
    for (subject, status) in [("", "skipped"), ("--on cpu", "error")] {
        let mut command = scratch.command(&format!("run --module hetero --op pair {subject}"));
        let ran = Ran::from(command.env("CXX", scratch.path("none")).output().unwrap());
        ran.exits(3).prints(&format!("{status:7} hetero/pair/steps/heap/cpu")).prints("install g++");
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn a_latch_that_does_not_wait_fails() {
    for wait in [NO_WAIT, ONE_SHORT] {
        let report = Fault::latch(wait).run(ON_HOST, "--op latch --on cpu", 1);
        assert!(failures(&report, "latch/waits/heap/cpu")[0].contains("wait on the host"));
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn a_wait_that_never_ends_is_a_row_and_the_next_sweep_runs() {
    let report = Fault::latch(ENDLESS).run(ON_HOST, "--op latch,pair --on cpu", 3);
    let reason = row(&report, "latch/waits/heap/cpu").reason();
    assert!(reason.contains("wait on the host") && reason.contains("did not end: the host gave up"), "{reason}");
    assert_eq!(row(&report, "pair/steps/heap/cpu").status(), Status::Pass);
}

#[test]
#[ignore = "needs NVRTC"]
fn a_destructor_that_does_not_run_fails() {
    let report = Fault::leaky_optional().run(ON_HOST, "--op optional --on cpu", 1);
    let failures = failures(&report, "optional/steps/heap/cpu");
    assert!(failures.iter().all(|what| what.contains("alive")) && failures.last().unwrap().contains("after destroy"));
}

#[test]
#[ignore = "needs NVRTC and two free cores"]
fn an_add_that_is_not_atomic_fails() {
    let report = Fault::plain_add().run(ON_HOST, "--op atomic --format u32 --on cpu", 1);
    let contends = "atomic/u32/contends/heap/cpu";
    assert_eq!(failures(&report, contends), ["host alone: round 1, tickets that were taken twice or never"]);
    assert_eq!(row(&report, contends).findings.tally.rows[0].got, 1);
    assert_eq!(row(&report, "atomic/u32/steps/heap/cpu").status(), Status::Pass);
}

#[test]
#[ignore = "needs NVRTC and two free cores"]
fn a_semaphore_that_admits_two_fails() {
    let report = Fault::plain_semaphore().run(ON_HOST, "--op semaphore --on cpu", 1);
    assert!(failures(&report, "semaphore/counting-contends/heap/cpu")[0].contains("tickets"));
}

#[test]
#[ignore = "needs NVRTC"]
fn a_write_past_the_object_fails() {
    let wild = "BOTH bool try_wait() { ((volatile char*)this)[100] = 0; return latch<S>::try_wait(); }";
    let report = Fault::latch(wild).run(ON_HOST, "--op latch --on cpu", 1);
    assert_eq!(failures(&report, "latch/steps/heap/cpu"), ["host alone: bytes written past the object"]);
}

mod gpu {
    use super::*;

    const MEMORIES: [&str; 3] = ["pinned", "managed", "variable"];

    #[test]
    #[ignore = "needs a GPU"]
    fn every_scenario_passes_or_says_why_it_did_not_run() {
        for sweep in &Scratch::new().sweep("--module hetero --on cuda", 0).sweeps {
            let lacks = !sweep.label.variant.contains("steps") && sweep.reason().ends_with(" is 0");
            let ran = if has_known_fault(sweep) { Status::Waived } else { Status::Pass };
            let status = if lacks { Status::Skipped } else { ran };
            assert_eq!(sweep.status(), status, "{}: {}", sweep.label.sweep, sweep.reason());
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_latch_that_does_not_wait_fails_on_that_side() {
        for (wait, side, name) in
            [(NO_WAIT, ON_DEVICE, "device"), (ONE_SHORT, ON_DEVICE, "device"), (NO_WAIT, ON_HOST, "host")]
        {
            let report = Fault::latch(wait).run(side, "--op latch --on cuda", 1);
            for memory in &MEMORIES[1..] {
                let failures = failures(&report, &format!("latch/waits/{memory}/cuda"));
                assert!(failures.iter().all(|what| what.contains(&format!("wait on the {name}"))), "{failures:?}");
                assert!(failures.iter().any(|what| what.ends_with("returned early")), "{failures:?}");
            }
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_wait_that_never_ends_is_a_row_and_the_gpu_stays_usable() {
        // This shard has one row that hangs, and one after it.
        let report = Fault::latch(ENDLESS).run(ON_DEVICE, "--op latch,pair --on cuda --shard 4/4", 3);
        let reason = row(&report, "latch/waits/managed/cuda").reason();
        assert!(reason.contains("s ran out, with wait on the device"), "{reason}");
        assert_eq!(row(&report, "pair/steps/variable/cuda").status(), Status::Pass);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_destructor_that_does_not_run_on_the_device_fails() {
        let report = Fault::leaky_optional().run(ON_DEVICE, "--op optional --on cuda", 1);
        for memory in MEMORIES {
            let failures = failures(&report, &format!("optional/steps/{memory}/cuda"));
            assert!(failures.iter().all(|what| what.contains("alive") && !what.contains("host acts")), "{failures:?}");
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_layout_that_differs_between_the_sides_fails() {
        let report = Fault::latch("long long extra = 0;").run(ON_DEVICE, "--op latch --on cuda", 1);
        for memory in MEMORIES {
            assert!(failures(&report, &format!("latch/steps/{memory}/cuda"))[0].starts_with("layout: the size"));
        }
        let report = Fault::moved_member().run(ON_DEVICE, "--op atomic --format i32 --on cuda", 1);
        for memory in MEMORIES {
            let first = failures(&report, &format!("atomic/i32/steps/{memory}/cuda"))[0];
            assert_eq!(first, "round 0 on the device: round 0, after construct(0x6d5c4b3a), load on the host");
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn an_add_that_is_not_atomic_on_the_device_fails() {
        let report = Fault::plain_add().run(ON_DEVICE, "--op atomic --format u32 --on cuda", 1);
        let failures = failures(&report, "atomic/u32/contends/managed/cuda");
        assert!(failures.len() == 3 && failures.iter().all(|what| !what.contains("host+host")), "{failures:?}");
    }
}
