//! Compiles in copies of this program. Much of NVRTC works under one lock, so threads alone do not make it parallel.

use std::io::{self, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::{Build, Toolkit};
use crate::backend::{Backend, Setup, locked};
use crate::{Error, Result};

/// How many compilers a pool keeps. Each holds its own NVRTC, of some 80 MiB.
const POOL_SIZE: usize = 6;

/// Compilers that are kept for quick builds, where starting one would cost as much as using it.
#[derive(Default)]
pub(super) struct CompilerPool {
    slots: [Mutex<Option<Compiler>>; POOL_SIZE],
    /// Counts the builds that found no idle slot, which wait for the slots in turn.
    waits: AtomicUsize,
}

impl CompilerPool {
    pub fn compile(&self, toolkit: &Toolkit, build: &Build) -> Result<Vec<u8>> {
        let idle = self.slots.iter().find_map(|slot| slot.try_lock().ok());
        let mut slot = idle.unwrap_or_else(|| locked(&self.slots[self.waits.fetch_add(1, Relaxed) % POOL_SIZE]));
        let mut compiler = slot.take().map_or_else(|| Compiler::start(toolkit), Ok)?;
        // A compiler that fails may have died, so it is not put back.
        let code = compiler.compile(build)?;
        *slot = Some(compiler);
        Ok(code)
    }
}

/// A copy of this program that runs [`Compiler::serve`].
pub struct Compiler {
    process: Child,
    builds: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl Compiler {
    pub(super) fn start(toolkit: &Toolkit) -> Result<Self> {
        let mut command = Command::new("/proc/self/exe");
        command.arg("compile").env("CUDA_HOME", &toolkit.root).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn()?;
        let builds = process.stdin.take().expect("standard input is piped");
        let replies = process.stdout.take().expect("standard output is piped");
        Ok(Self { process, builds, replies: BufReader::new(replies) })
    }

    pub(super) fn compile(&mut self, build: &Build) -> Result<Vec<u8>> {
        // A child that does not take it has died, which its status tells.
        self.builds.write_all(&rmp_serde::to_vec(build).map_err(io::Error::other)?).ok();
        rmp_serde::from_read(&mut self.replies).unwrap_or_else(|_| {
            self.process.kill().ok();
            Err(Error::Unfinished(format!("the compiler crashed on {} ({})", build.name, self.process.wait()?)))
        })
    }

    /// The main function of such a copy: builds on standard input, and their results on standard output.
    pub fn serve() -> Result<()> {
        let cuda = &Backend::new(Setup::default()).cuda;
        let mut builds = io::stdin().lock();
        let mut replies = io::stdout().lock();
        while let Ok(build) = rmp_serde::from_read::<_, Build>(&mut builds) {
            let code = cuda.toolkit().and_then(|toolkit| build.code(toolkit));
            replies.write_all(&rmp_serde::to_vec(&code).map_err(io::Error::other)?)?;
            replies.flush()?;
        }
        Ok(())
    }
}

impl Drop for Compiler {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
