//! Runs the program on make-believe machines: a mock driver, which runs no kernel, and mock toolkits.

use std::process::Command;

use ulpsweep::backend::cuda::Version;
use ulpsweep::report::{Report, Status, SweepResult};

use crate::support::{Ran, Scratch, backend};

const CUDA_12_4: Version = Version::new(12, 4);
const CUDA_12_6: Version = Version::new(12, 6);
const CUDA_13_0: Version = Version::new(13, 0);

const DRIVER: &str = include_str!("../../cases/mock-driver.c");

pub struct Machine(pub Scratch);

impl Machine {
    /// It has a driver for `cuda`, a GPU of architecture `arch`, and no toolkit yet.
    pub fn new(cuda: Version, arch: u32) -> Self {
        Self::with_driver_flags(cuda, arch, &[])
    }

    pub fn with_driver_flags(cuda: Version, arch: u32, flags: &[&str]) -> Self {
        let scratch = Scratch::new();
        let version = format!("-DVERSION={}", 1000 * cuda.major + 10 * cuda.minor);
        scratch.library("driver/libcuda.so.1", DRIVER, &[&[&*version, &format!("-DARCH={arch}")], flags].concat());
        Self(scratch)
    }

    /// Adds a toolkit with no CCCL. The one in the folder `cuda` is that of `CUDA_HOME`.
    pub fn with_toolkit(self, folder: &str, Version { major, minor }: Version) -> Self {
        let architectures = if major == 12 { "-DARCHS=70,75,80,90" } else { "-DARCHS=75,80,90,120" };
        let flags = [&format!("-DMAJOR={major}"), &format!("-DMINOR={minor}"), architectures];
        self.0.library(&format!("{folder}/lib/libnvrtc.so.{major}"), include_str!("../../cases/mock-nvrtc.c"), &flags);
        std::fs::remove_file(self.0.path(format!("{folder}/lib/libnvrtc.so.{major}.c"))).unwrap();
        self.0.write(&format!("{folder}/include/cuda_fp16.h"), "");
        self
    }

    /// Makes this machine's own toolkit that of `CUDA_HOME`.
    pub fn with_real_toolkit(self) -> Self {
        std::os::unix::fs::symlink(&backend().cuda.toolkit().unwrap().root, self.0.path("cuda")).unwrap();
        self
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = self.0.command(arguments);
        let toolkit = self.0.path("cuda").read_link().unwrap_or(self.0.path("cuda"));
        command.env("LD_LIBRARY_PATH", self.0.path("driver")).env("CUDA_HOME", toolkit);
        command.env("XDG_CACHE_HOME", self.0.path("cache")).env_remove("CUDA_PATH");
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        finish(&mut self.command(arguments))
    }

    pub fn report(&self) -> Report {
        self.0.report("out")
    }
}

fn finish(command: &mut Command) -> Ran {
    Ran::from(command.output().unwrap())
}

pub fn compiled(sweep: &SweepResult) -> bool {
    !sweep.code_hash.is_empty()
}

#[test]
fn what_a_toolkit_or_gpu_lacks_is_skipped_with_the_version_that_it_needs() {
    let machine = Machine::new(CUDA_12_6, 75).with_toolkit("cuda", CUDA_12_6);
    let tanh = machine.run("run --op tanh --on cpu,cuda").exits(0);
    tanh.prints("skipped numeric/tanh/f16/cuda").prints("needs CUDA 12.8 or later");
    machine.run("run --op fma --format bf16 --on cuda").exits(3).prints("needs sm_80 or later");
    machine.run("run --op neg --on cuda --launch device").exits(3).prints("skipped").prints("wheels lack it");
    machine.run("run --suite libcudacxx --out out").exits(3).prints("pip install nvidia-cuda-cccl-cu12~=12.6.0");
    assert_eq!(machine.report().count(Status::Skipped), machine.report().sweeps.len());

    machine.0.write("cuda/include/cuda/atomic", "");
    machine.0.write("cuda/include/cuda/std/__cccl/version.h", "#define CCCL_VERSION 2007000");
    let small = machine.run("run --module atomics --op add --format u8 --on cuda").exits(3);
    small.prints("skipped").prints("needs CCCL 2.8 or later, and this is CCCL 2.7; it comes with CUDA 12.9");

    let swap = "run --module atomics --op cas_strong --format f32 --on cuda --out";
    machine.run(&format!("{swap} mended")).exits(3);
    assert!(compiled(&machine.0.report("mended").sweeps[0]));
    machine.0.write("cuda/include/cuda/std/__cccl/version.h", "#define CCCL_VERSION 2005000");
    machine.run(&format!("{swap} broken")).prints("skipped").prints("compares their bits needs CCCL 2.7");
}

#[test]
fn built_in_code_that_does_not_compile_is_an_error_row_and_the_users_is_bad_input() {
    let machine = Machine::new(CUDA_13_0, 90).with_toolkit("cuda", CUDA_13_0);
    let run = |arguments: &str| finish(machine.command(arguments).env("MOCK_BROKEN", "hexp(a)"));
    run("run --op exp,neg --format f16 --out out").exits(3).prints("error   numeric/exp/f16/cuda");
    assert_eq!(machine.report().sweeps.iter().filter(|sweep| compiled(sweep)).count(), 3);
    run("run --op exp --on cuda --flag=-G").exits(3).prints("a mock error");
    run("run --op neg --on cuda --flag=--nonsense").exits(2).complains("a mock error");
    run("run --op exp --format f16 --cuda 'hexp(a)'").exits(2).complains("a mock error");
}

#[test]
fn a_kernel_that_is_missing_or_broken_leaves_the_rest_of_its_unit() {
    let arguments = "run --module atomics --op add_values,min_values --on cuda --out out";
    let failures = |machine: &Machine| {
        let sweeps = machine.report().sweeps.into_iter().filter(|sweep| !compiled(sweep));
        sweeps.map(|sweep| format!("{} {}", sweep.status(), sweep.label.sweep)).collect::<Vec<_>>()
    };
    let broken = Machine::new(CUDA_13_0, 90).with_toolkit("cuda", CUDA_13_0);
    finish(broken.command(arguments).env("MOCK_BROKEN", "SCENARIO(Min, F16)")).exits(3);
    assert_eq!(failures(&broken), ["error atomics/min_values/f16/cuda"]);

    let old = Machine::new(CUDA_12_4, 70).with_toolkit("cuda", Version::new(12, 1));
    finish(old.command(arguments).env("MOCK_BROKEN", ", Bf16)")).exits(3);
    assert_eq!(failures(&old), ["skipped atomics/add_values/bf16/cuda", "skipped atomics/min_values/bf16/cuda"]);
}

#[test]
fn the_toolkit_that_suits_the_driver_and_the_gpu_is_chosen() {
    let cases = [(CUDA_13_0, 90, "13.0.0 at"), (CUDA_12_4, 90, "12.6.0 at"), (CUDA_13_0, 70, "12.6.0 at")];
    for (driver, arch, chosen) in cases {
        let machine = Machine::new(driver, arch).with_toolkit("cuda/nvidia/cu13", CUDA_13_0);
        let machine = machine.with_toolkit("cuda/nvidia/cuda_nvrtc", CUDA_12_6);
        let line = format!("ok       NVRTC          {chosen}");
        machine.run("doctor").prints(&line);

        machine.0.write("cuda/nvidia/cu13/bin/nvcc", "");
        let mut unnamed = machine.command("doctor");
        unnamed.env_remove("CUDA_HOME").env("PATH", machine.0.path("cuda/nvidia/cu13/bin"));
        finish(unnamed.env("CONDA_PREFIX", machine.0.path("cuda/nvidia/cuda_nvrtc"))).prints(&line);
    }
}

#[test]
fn a_toolkit_that_is_too_new_for_the_driver_is_refused_with_the_command_for_one_that_is_not() {
    let command = "pip install nvidia-cuda-nvrtc-cu12~=12.4.0 nvidia-cuda-runtime-cu12~=12.4.0 \
        nvidia-cuda-nvcc-cu12~=12.4.0 nvidia-cuda-cccl-cu12~=12.4.0 nvidia-nvjitlink-cu12~=12.4.0";
    let machine = Machine::new(CUDA_12_4, 80);
    machine.run("doctor").exits(3).prints(command);
    let machine = machine.with_toolkit("cuda", CUDA_13_0);
    machine.run("doctor").exits(3).prints("missing  NVRTC").prints("too new for this driver").prints(command);
    machine.run("run --op neg").exits(3).complains("too new for this driver").complains(command);
    Machine::new(CUDA_13_0, 90).run("doctor").prints("nvidia-cuda-crt~=13.0.0");
    Machine::new(Version::new(11, 8), 80).run("doctor").prints("update the driver");
}

#[test]
fn an_architecture_that_nvrtc_lacks_gets_the_gpus_name_and_a_remedy() {
    let volta = Machine::new(CUDA_13_0, 70).with_toolkit("cuda", CUDA_13_0);
    for arguments in ["doctor", "run --op neg"] {
        volta.run(arguments).exits(3).prints("sm_70, which the Mock GPU is").prints("nvrtc-cu12~=12.9.0");
    }
    let blackwell = Machine::new(CUDA_13_0, 120).with_toolkit("cuda", CUDA_12_6);
    blackwell.run("run --op neg").exits(3).prints("nvidia-cuda-nvrtc~=13.0.0").prints("--arch compute_90");
    blackwell.run("run --op neg --on cuda --arch sm_100").exits(2).complains("it has sm_70, sm_75");
    blackwell.run("run --op neg --on cuda --arch hopper").exits(2).complains("not an architecture");
}

#[test]
fn the_driver_is_preferred_to_the_toolkits_stub_which_alone_is_no_driver() {
    let machine = Machine::new(CUDA_13_0, 90);
    machine.0.library("driver/libcuda.so", DRIVER, &["-DSTUB"]);
    machine.run("doctor").prints("Mock GPU (sm_90)");
    machine.0.library("driver/libcuda.so.1", DRIVER, &["-DSTUB"]);
    machine.run("doctor").exits(0).prints("only the toolkit's stub");
    machine.run("run --op neg").exits(0).prints("skipped");
}

#[test]
#[ignore = "needs NVRTC"]
fn ptx_that_launches_from_the_device_is_linked_for_the_gpu() {
    let machine = Machine::new(CUDA_13_0, 90).with_real_toolkit();
    machine.run("run --op neg --format f16 --on cuda --arch compute_75 --launch device --out out").exits(3);
    let sweep = &machine.report().sweeps[0];
    assert!(compiled(sweep), "{}", sweep.reason());
}

/// The driver's header declares what its library exports, so this is run with the oldest toolkit too.
#[test]
#[ignore = "needs NVRTC"]
fn every_driver_call_is_in_the_toolkits_header() {
    let header = std::fs::read_to_string(backend().cuda.toolkit().unwrap().header("cuda.h").unwrap()).unwrap();
    let declared: Vec<&str> = header.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let mut calls = 0;
    for file in std::fs::read_dir("src/backend/cuda").unwrap() {
        for after in std::fs::read_to_string(file.unwrap().path()).unwrap().split("driver!(cu").skip(1) {
            let call = format!("cu{}", after.split('(').next().unwrap());
            assert!(declared.contains(&&*call), "{call}");
            calls += 1;
        }
    }
    assert!(calls > 20);
}
