//! Compiles in copies of this program. Much of NVRTC works under one lock, so threads alone do not make it parallel.

use std::io::{self, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use super::{Build, Toolkit};
use crate::{Error, Result};

/// Each holds its own NVRTC, of some 80 MiB.
const KEPT: usize = 6;

pub struct Compiler {
    process: Child,
    builds: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl Compiler {
    pub fn start(toolkit: &Toolkit) -> Result<Self> {
        let mut command = Command::new("/proc/self/exe");
        command.arg("compile").env("CUDA_HOME", &toolkit.root).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn()?;
        let (builds, replies) = process.stdin.take().zip(process.stdout.take()).expect("both are piped");
        Ok(Self { process, builds, replies: BufReader::new(replies) })
    }

    pub fn compile(&mut self, build: &Build) -> Result<Vec<u8>> {
        // A child that does not take it has died, which its status tells.
        self.builds.write_all(&rmp_serde::to_vec(build).map_err(io::Error::other)?).ok();
        rmp_serde::from_read(&mut self.replies).unwrap_or_else(|_| {
            self.process.kill().ok();
            Err(Error::Unfinished(format!("the compiler crashed on {} ({})", build.name, self.process.wait()?)))
        })
    }

    /// For quick builds, where starting a compiler would cost as much as using it.
    pub fn compile_in_kept(toolkit: &Toolkit, build: &Build) -> Result<Vec<u8>> {
        static COMPILERS: [Mutex<Option<Compiler>>; KEPT] = [const { Mutex::new(None) }; KEPT];
        static TURN: AtomicUsize = AtomicUsize::new(0);
        let idle = COMPILERS.iter().find_map(|kept| kept.try_lock().ok());
        let waited = || COMPILERS[TURN.fetch_add(1, Relaxed) % KEPT].lock().unwrap_or_else(PoisonError::into_inner);
        let mut kept = idle.unwrap_or_else(waited);
        let mut compiler = kept.take().map_or_else(|| Self::start(toolkit), Ok)?;
        let code = compiler.compile(build)?;
        *kept = Some(compiler);
        Ok(code)
    }

    /// The main function of such a copy: builds on standard input, and their results on standard output.
    pub fn serve() -> Result<()> {
        let mut builds = io::stdin().lock();
        let mut replies = io::stdout().lock();
        while let Ok(build) = rmp_serde::from_read::<_, Build>(&mut builds) {
            let code = Toolkit::get().and_then(|toolkit| build.code(toolkit));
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
