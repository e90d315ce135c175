//! The atomics module. Faults are planted in its kernels by a header that redefines what they call.

use std::collections::BTreeSet;

use ulpsweep::backend::Launch;
use ulpsweep::plan::Request;
use ulpsweep::report::{Status, SweepResult};

use crate::support::{Scratch, arguments, backend, cuda_options};

const PLAIN_INTRINSICS: &str = "
    #include <cuda_bf16.h>
    #include <cuda_fp16.h>
    template <class T> __device__ T plain(T* cell, T x, T y, int op) {
        asm volatile(\"\" ::: \"memory\");
        const T old = *cell;
        *cell = op == 0 ? T(old + x) : op == 1 || old == x ? y : old;
        asm volatile(\"\" ::: \"memory\");
        return old;
    }
    #define atomicAdd(cell, x) plain(cell, x, x, 0)
    #define atomicExch(cell, x) plain(cell, x, x, 1)
    #define atomicCAS(cell, x, y) plain(cell, x, y, 2)";

const PLAIN_ATOMIC_REF: &str = "
    #include <cuda/atomic>
    #include <cuda/std/bit>
    namespace cuda {
    template <class T, thread_scope scope> struct plain_ref : atomic_ref<T, scope> {
        using Base = atomic_ref<T, scope>;
        __device__ plain_ref(T& cell) : Base(cell) {}
        __device__ T exchange(T x, memory_order) const { T old = this->load(); this->store(x); return old; }
        __device__ T fetch_add(T x, memory_order) const { T old = this->load(); this->store(old + x); return old; }
        __device__ bool compare_exchange_strong(T& guess, T x, memory_order, memory_order) const {
            const T old = this->load();
            if (same(old, guess)) return this->store(x), true;
            return guess = old, false;
        }
        __device__ bool compare_exchange_weak(T&, T, memory_order, memory_order) const { return false; }
        static __device__ bool same(T a, T b) { return cuda::std::bit_cast<int>(a) == cuda::std::bit_cast<int>(b); }
    };
    }
    #define atomic_ref plain_ref";

/// An f16 add that goes through the packed one and adds +0 to its neighbour, which turns -0 into +0; and a
/// bf16 add that returns the new value, in shared memory alone.
const CARELESS_HALVES: &str = "
    #include <cuda_bf16.h>
    #include <cuda_fp16.h>
    template <class T> __device__ T careless(T* cell, T x) { return atomicAdd(cell, x); }
    __device__ __half careless(__half* cell, __half x) {
        const bool high = (size_t)cell & 2;
        const __half zero = __ushort_as_half(0);
        const __half2 old = atomicAdd((__half2*)(cell - high), high ? __half2(zero, x) : __half2(x, zero));
        return high ? old.y : old.x;
    }
    __device__ __nv_bfloat16 careless(__nv_bfloat16* cell, __nv_bfloat16 x) {
        const __nv_bfloat16 old = atomicAdd(cell, x);
        return __isShared(cell) ? old + x : old;
    }
    #define atomicAdd careless";

/// Ops that heed only half of a 64-bit cell, and an xor that clears the next cell, in shared memory alone.
const HALF_WIDTHS: &str = "
    #include <cuda_bf16.h>
    #include <cuda_fp16.h>
    template <class T> __device__ T low_swap(T* cell, T guess, T x) {
        const T old = *(volatile T*)cell;
        if (unsigned(old) != unsigned(guess)) return old;
        const T seen = atomicCAS(cell, old, x);
        return seen == old ? guess : seen;
    }
    template <class T> __device__ T high_max(T* cell, T x) {
        const T old = *(volatile T*)cell;
        return (unsigned long long)(old ^ x) >> 32 ? atomicMax(cell, x) : old;
    }
    template <class T> __device__ T float_add(T* cell, T x) { return atomicAdd(cell, x); }
    __device__ double float_add(double* cell, double x) { return atomicAdd(cell, double(float(x))); }
    template <class T> __device__ T spilling_xor(T* cell, T x) {
        if (__isShared(cell)) ((volatile T*)cell)[1] = 0;
        return atomicXor(cell, x);
    }
    #define atomicCAS low_swap
    #define atomicMax high_max
    #define atomicAdd float_add
    #define atomicXor spilling_xor";

const NO_RELEASE: &str = "#include <cuda/atomic>\n#define memory_order_release memory_order_relaxed";
const NO_ACQUIRE: &str = "#include <cuda/atomic>\n#define memory_order_acquire memory_order_relaxed";

fn says(sweep: &SweepResult, text: &str) -> bool {
    sweep.findings.tally.rows.iter().any(|row| row.detail.contains(text))
}

#[test]
fn the_plan_covers_every_op_and_type_in_each_launch_mode() {
    let plan = Request::single(arguments("--module atomics --on cuda --launch host,device,graph")).plan().unwrap();
    let names: BTreeSet<&str> = plan.iter().map(|planned| &*planned.sweep.label().sweep).collect();
    let has = |op: &str, format: &str| {
        let found = |interface, mode| names.contains(&*format!("atomics/{op}/{format}/{interface}/cuda{mode}"));
        ["", "@device", "@graph"].iter().all(|mode| found("intrinsic", mode) || found("atomic_ref", mode))
    };
    let integers = "i8 u8 i16 u16 i32 u32 i64 u64";
    let matrix = [
        ("add exchange cas_weak cas_strong load_store", format!("{integers} f16 bf16 f32 f64 ptr")),
        ("sub", format!("{integers} f32 f64 ptr")),
        ("min max", format!("{integers} f16 bf16 f32 f64")),
        ("and or xor", integers.into()),
        ("inc dec", "u32".into()),
    ];
    for (ops, formats) in matrix {
        for op in ops.split(' ') {
            formats.split(' ').for_each(|format| assert!(has(op, format), "{op} {format}"));
        }
    }
    assert_eq!(plan.iter().filter(|planned| planned.sweep.label().planned == 1 << 32).count(), 3 * 8);
}

#[test]
#[ignore = "needs two free cores"]
fn real_threads_contend_on_the_cpu() {
    let report = Scratch::new().sweep("--module atomics --on cpu --format i8,u64,ptr", 0);
    assert_eq!(report.sweeps.len(), 11 + 11 + 6);
    for sweep in &report.sweeps {
        assert_eq!(sweep.status(), Status::Pass, "{}: {}", sweep.label.sweep, sweep.reason());
        assert!(sweep.findings.outcomes.len() == 5 && sweep.findings.outcomes.iter().all(|cells| cells.count > 0));
    }
}

#[test]
#[ignore = "needs two free cores"]
fn store_buffering_on_the_cpu_passes_beside_a_weak_control() {
    let report = Scratch::new().sweep("--module atomics --on cpu --op store_buffering", 0);
    assert_eq!(report.count(Status::Pass), 2);
    for sweep in &report.sweeps {
        let weak = sweep.findings.outcomes.iter().filter(|outcome| outcome.outcome.ends_with("r0=0 r1=0"));
        let weak: Vec<_> = weak.map(|outcome| (outcome.forbidden, outcome.count > 0)).collect();
        assert_eq!(weak, [(true, false), (false, true)]);
    }
}

#[test]
#[ignore = "needs two free cores"]
fn coherence_on_the_cpu_passes_beside_a_control_whose_loads_straddle_the_store() {
    let report = Scratch::new().sweep("--module atomics --on cpu --op read_read_coherence", 0);
    let straddled = report.sweeps[0].findings.outcomes.iter().find(|o| o.outcome.ends_with("control: r0=0 r1=1"));
    assert!(report.count(Status::Pass) == 1 && straddled.unwrap().count >= 100);
}

/// Which of the three happens depends on the machine and its load.
#[test]
fn sound_atomics_on_the_cpu_pass_only_if_their_threads_met() {
    let scratch = Scratch::new();
    let ran = scratch.run("run --module atomics --on cpu --op add --format u32 --out r");
    let sweep = scratch.report("r").sweeps.remove(0);
    if sweep.status() == Status::Pass {
        ran.exits(0);
        assert!(sweep.findings.outcomes.len() == 5 && sweep.findings.outcomes.iter().all(|cells| cells.count >= 64));
    } else {
        ran.exits(3);
        assert!([Status::Skipped, Status::Inconclusive].contains(&sweep.status()), "{}", sweep.reason());
        assert!(sweep.reason().contains("cores"), "{}", sweep.reason());
    }
}

#[test]
fn one_thread_verifies_nothing() {
    let report = Scratch::new().sweep("--module atomics --on cpu --op add,store_buffering --format u32 --threads 1", 3);
    assert_eq!((report.count(Status::Inconclusive), report.count(Status::Skipped)), (0, 3));
}

#[test]
fn what_the_module_lacks_is_refused() {
    let scratch = Scratch::new();
    scratch.run("run --module atomics --on cpu --op add_values").exits(2).complains("add_values");
    scratch.run("run --module atomics --on cuda-packed").exits(2).complains("cuda-packed");
    scratch.run("run --module atomics --op xor --range 0..1").exits(2).complains("xor");
    scratch.run("run --module atomics --ulp 1").exits(2).complains("--ulp does not apply");
}

fn builds(arch: &str, launch: Launch, flags: Vec<String>) -> Vec<ulpsweep::backend::cuda::Build> {
    let mut options = cuda_options(arch, launch);
    options.compiler.flags = flags;
    ulpsweep::modules::atomics::builds(&backend().cuda, &options).unwrap()
}

fn compile(build: &ulpsweep::backend::cuda::Build) -> Vec<u8> {
    backend().cuda.compile_slow(build).unwrap_or_else(|error| panic!("{}: {error}", build.arch)).code().to_vec()
}

#[test]
#[ignore = "needs NVRTC"]
fn every_kernel_links_for_device_launch() {
    for build in builds("sm_90", Launch::Device, Vec::new()) {
        assert!(compile(&build).windows(7).any(|name| name == b"_parent"));
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn each_planted_fault_changes_the_code() {
    let scratch = Scratch::new();
    // By their places in the list of builds.
    let faults = [
        (0, CARELESS_HALVES),
        (1, NO_RELEASE),
        (1, NO_ACQUIRE),
        (2, PLAIN_INTRINSICS),
        (2, HALF_WIDTHS),
        (5, PLAIN_ATOMIC_REF),
    ];
    for (unit, fault) in faults {
        scratch.write("fault.cuh", fault);
        let flags = vec![format!("--pre-include={}", scratch.path("fault.cuh").display())];
        let [sound, faulty] = [Vec::new(), flags].map(|flags| compile(&builds("sm_90", Launch::Host, flags)[unit]));
        assert!(sound != faulty, "{fault}");
    }
}

mod gpu {
    use ulpsweep::report::Report;

    use super::*;

    fn planted(fault: &str, arguments: &str) -> Report {
        let scratch = Scratch::new();
        scratch.write("fault.cuh", fault);
        scratch.sweep(&format!("--module atomics --on cuda --flag=--pre-include=fault.cuh {arguments}"), 1)
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn the_module_passes() {
        for sweep in &Scratch::new().sweep("--module atomics --on cuda", 0).sweeps {
            assert_eq!(sweep.status(), Status::Pass, "{}: {}", sweep.label.sweep, sweep.reason());
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn each_family_passes_in_every_launch_mode() {
        let arguments = "--op add_values,add,inc,message_passing --format f16,u32 --launch device,graph";
        let report = Scratch::new().sweep(&format!("--module atomics --on cuda {arguments}"), 0);
        assert_eq!((report.sweeps.len(), report.count(Status::Pass)), (18, 18));
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_plain_read_modify_write_fails_wherever_threads_meet() {
        let arguments = "--op add,exchange,cas_strong --format u32";
        for (fault, interface) in [(PLAIN_INTRINSICS, "intrinsic"), (PLAIN_ATOMIC_REF, "atomic_ref")] {
            let weak = if interface == "atomic_ref" { "--op cas_weak" } else { "" };
            for sweep in &planted(fault, &format!("{arguments} {weak}")).sweeps {
                let name = &sweep.label.sweep;
                if sweep.label.variant != interface {
                    assert_eq!(sweep.status(), Status::Pass, "{name}");
                } else if sweep.label.op == "cas_weak" {
                    assert!(says(sweep, "never succeeded"));
                } else {
                    for grid in ["4x32, global", "4x32, shared", "whole chip, global", "whole chip, shared"] {
                        let text = format!("{grid} memory, device scope, relaxed: cells whose returned values");
                        assert!(says(sweep, &text), "{name}: {grid}");
                    }
                    assert!(!says(sweep, "1x1") && !says(sweep, "thread scope"), "{name}");
                }
            }
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn an_op_on_half_of_a_cell_or_on_its_neighbour_in_shared_memory_fails() {
        let report = planted(HALF_WIDTHS, "--op add,max,xor,cas_strong --format u64,f64");
        for sweep in &report.sweeps {
            let label = &sweep.label;
            let name = &sweep.label.sweep;
            match (&*label.variant, &*label.op, &*label.format) {
                ("atomic_ref", ..) | (_, "add", "u64") => assert_eq!(sweep.status(), Status::Pass, "{name}"),
                (_, "xor", _) => {
                    for grid in ["1x1", "4x32", "whole chip"] {
                        let text = format!("{grid}, shared memory, device scope, relaxed: neighbouring cells");
                        assert!(says(sweep, &text) && !says(sweep, "global"), "{grid}");
                    }
                }
                _ => assert!(says(sweep, "device scope, relaxed: cells with a wrong final value"), "{name}"),
            }
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_half_atomic_that_writes_its_neighbour_or_returns_the_wrong_value_is_named() {
        // The neighbour of 0x25c3 is -0. The odd count leaves the last thread half a word.
        let report = planted(CARELESS_HALVES, "--op add_values --range a=0x25c2..0x25c4,b=0x3c00..0x3c02");
        let rows = |sweep: usize| {
            let rows = report.sweeps[sweep].findings.tally.rows.iter();
            rows.map(|row| (row.operands[0], &*row.detail)).collect::<Vec<_>>()
        };
        assert_eq!(rows(0), [(0x25c3, "global memory, low half: the neighbouring half-word changed"); 3]);
        let wrong_old = "shared memory, low half: the returned old value is wrong";
        assert!(rows(1).len() == 9 && rows(1).iter().all(|row| row.1 == wrong_old), "{:?}", rows(1));
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_missing_release_or_acquire_fails() {
        for fault in [NO_RELEASE, NO_ACQUIRE] {
            for sweep in &planted(fault, "--op message_passing,exchange_passing").sweeps {
                let weakened = ["release_acquire", "fences"].contains(&&*sweep.label.variant);
                let name = &sweep.label.sweep;
                let outcomes = &sweep.findings.outcomes;
                assert_eq!(says(sweep, "forbidden r0=1 r1=0"), weakened, "{name}\n{fault}\n{outcomes:?}");
            }
        }
    }
}
