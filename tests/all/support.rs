//! Runs the program as a user does, in a scratch folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use ulpsweep::backend::DeviceCode;
use ulpsweep::backend::cuda::Build;
use ulpsweep::plan::Planned;
use ulpsweep::reference::Function;
use ulpsweep::report::{Report, SweepResult};

/// A file of the repository. Tests start in its root.
pub fn repository(path: &str) -> PathBuf {
    std::path::absolute(path).unwrap()
}

pub fn program() -> PathBuf {
    std::env::var_os("ULPSWEEP_BIN").map_or(env!("CARGO_BIN_EXE_ulpsweep").into(), PathBuf::from)
}

/// The rows of a tab-separated file, without comments.
pub fn tsv(path: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(path).unwrap();
    text.lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.split('\t').map(String::from).collect())
        .collect()
}

pub fn hex(text: &str) -> u64 {
    u64::from_str_radix(text, 16).unwrap()
}

/// The right result for every input of a one-operand op.
pub fn exact_table(op: &str, format: &str) -> Vec<u16> {
    let function = Function::named(op, format).unwrap();
    (0..function.numbering().inputs()).map(|input| function.exact(function.operands(input)).unwrap() as u16).collect()
}

/// A report's sweeps, less their times.
pub fn timeless(report: Report) -> Vec<SweepResult> {
    report.sweeps.into_iter().map(|sweep| SweepResult { seconds: 0.0, ..sweep }).collect()
}

/// For a run in which one sweep hangs and another must finish. No one `--timeout` is both quick and long enough on any
/// machine, so `attempt` gets longer and longer ones, in seconds, until it no longer gives `None`.
pub fn with_enough_time<T>(attempt: impl FnMut(u32) -> Option<T>) -> T {
    [1, 4, 16, 64, 256].into_iter().find_map(attempt).expect("a sound sweep timed out under every limit")
}

pub fn timed_out(sweep: &SweepResult) -> bool {
    sweep.reason().contains("timed out")
}

/// C source that turns on the flushing of subnormals as its library loads, as `-ffast-math` has some compilers do.
/// `flushes()` tells whether the calling thread has it on.
pub const FLUSHING: &str = r#"
    #ifdef __aarch64__
    static unsigned long mode(void) { unsigned long bits; __asm__ volatile("mrs %0, fpcr" : "=r"(bits)); return bits; }
    static int flushes(void) { return mode() >> 24 & 1; }
    __attribute__((constructor)) static void on(void) { __asm__ volatile("msr fpcr, %0" : : "r"(mode() | 1 << 24)); }
    #else
    #include <xmmintrin.h>
    static int flushes(void) { return _mm_getcsr() & 0x8040; }
    __attribute__((constructor)) static void on(void) { _mm_setcsr(_mm_getcsr() | 0x8040); }
    #endif
"#;

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::Builder::new().prefix("ulpsweep tést ").tempdir().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// Writes a bash script that can be run. A child process makes the file: were it open here while another test
    /// forks, running it could fail with "text file busy".
    pub fn write_script(&self, name: &str, body: &str) {
        let source = format!("{name}.source");
        self.write(&source, format!("#!/usr/bin/env bash\n{body}\n"));
        assert!(Command::new("install").args([self.path(source), self.path(name)]).status().unwrap().success());
    }

    pub fn write_table(&self, name: &str, table: &[u16]) {
        self.write(name, bytemuck::cast_slice(table));
    }

    /// Builds a shared library from C source.
    pub fn library(&self, name: &str, source: &str, flags: &[&str]) {
        self.write(&format!("{name}.c"), source);
        let mut cc = Command::new("cc");
        cc.current_dir(self.path("")).args(["-O2", "-shared", "-fPIC", "-o", name, &format!("{name}.c")]).args(flags);
        assert!(cc.status().unwrap().success());
    }

    /// `ulpsweep` with these arguments, which are split as a shell would.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(program());
        command.current_dir(self.path("")).args(shlex::split(arguments).unwrap());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::from(self.command(arguments).output().unwrap())
    }

    /// `ulpsweep run` with these arguments, which must end with exit code `code`.
    #[track_caller]
    pub fn sweep(&self, arguments: &str, code: i32) -> Report {
        let ran = self.run(&format!("run {arguments}")).exits(code);
        self.report(ran.stdout.rsplit_once("report: ").expect(&ran.stderr).1.trim_end())
    }

    #[track_caller]
    pub fn report(&self, name: &str) -> Report {
        Report::read(&self.path(name)).unwrap()
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{:.3000}\n{:.3000}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn complains(self, text: &str) -> Self {
        assert!(self.stderr.contains(text) && !self.stderr.contains("panicked"), "no {text:?} in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON:\n{}\n{}", self.stdout, self.stderr))
    }
}

/// A bf16 multiply that truncates, as a C library with the batch signature. `PLANT` is one input's index,
/// whose result is moved one step further.
pub const TRUNCATING_MUL: &str = r"
    #include <stddef.h>
    #include <stdint.h>
    #include <string.h>
    static inline float widen(uint16_t x) { uint32_t u = (uint32_t)x << 16; float f; memcpy(&f, &u, 4); return f; }
    void mul(const uint16_t *restrict a, const uint16_t *restrict b, uint16_t *restrict out, size_t n) {
        for (size_t i = 0; i < n; i++) {
            float f = widen(a[i]) * widen(b[i]);
            uint32_t u;
            memcpy(&u, &f, 4);
            out[i] = u >> 16;
    #ifdef PLANT
            out[i] -= ((uint32_t)a[i] << 16 | b[i]) == PLANT;
    #endif
        }
    }";

/// The backend of the tests that compile or launch in this process.
pub fn backend() -> &'static ulpsweep::backend::Backend {
    static BACKEND: std::sync::OnceLock<&ulpsweep::backend::Backend> = std::sync::OnceLock::new();
    BACKEND.get_or_init(|| ulpsweep::backend::Backend::new(Default::default()))
}

/// The options of `ulpsweep run` that these words give.
pub fn arguments(words: &str) -> ulpsweep::plan::Arguments {
    use clap::{Args, FromArgMatches};
    let command = ulpsweep::plan::Arguments::augment_args(clap::Command::new("run").no_binary_name(true));
    ulpsweep::plan::Arguments::from_arg_matches(&command.get_matches_from(words.split_whitespace())).unwrap()
}

pub fn cuda_options(arch: &str, launch: ulpsweep::backend::Launch) -> ulpsweep::subject::Options {
    let gpu = ulpsweep::subject::GpuOptions { arch: Some(arch.into()), launch };
    ulpsweep::subject::Options { gpu, ..Default::default() }
}

pub fn cuda_build(DeviceCode::Cuda(build): DeviceCode) -> Build {
    build
}

/// What a sweep has NVRTC compile.
pub fn cuda_builds(planned: &Planned) -> Vec<Build> {
    planned.sweep.builds(backend()).unwrap().into_iter().map(cuda_build).collect()
}
