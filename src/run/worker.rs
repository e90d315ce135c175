//! The process that runs subjects. A CUDA fault poisons its process and a hung kernel cannot be
//! cancelled, so the supervisor never runs one itself.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rustix::process::{Signal, kill_current_process_group, set_parent_process_death_signal};
use serde::{Deserialize, Serialize};

use super::loaded::Watch;
use super::{Resources, probe};
use crate::backend::{Backend, Needs, Setup};
use crate::modules::Sweep;
use crate::plan::Request;
use crate::report::{Environment, Findings, LoadedSet};
use crate::sweep::Evaluation;
use crate::{Error, Result};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
/// Later sweeps are opened again when their turn comes, so that a long plan does not hold all its tables and kernels.
const MOST_KEPT_READY: usize = 1024;

/// The first message that a process gets from the supervisor.
#[derive(Serialize, Deserialize)]
pub enum Role {
    Worker {
        request: Box<Request>,
        resources: Resources,
    },
    /// Waits for the supervisor to go, and then kills the worker's process group.
    Guard,
}

#[derive(Serialize, Deserialize)]
pub enum Order {
    Probe(Needs),
    /// The positions of sweeps in the plan.
    Prepare(Vec<u64>),
    Run {
        position: u64,
        tiles: Range<u64>,
        /// Whether no more of the sweep will be asked for, so that it can be let go.
        is_last: bool,
    },
    /// One input of the sweep in this position.
    Eval {
        position: u64,
        operands: Vec<u64>,
    },
}

/// Each order gets any number of `Progress`, and then the reply of its name or `Failed`.
#[derive(Serialize, Deserialize)]
pub enum Reply {
    Progress(u64),
    Failed(Error),
    Probe(Box<Environment>),
    Prepare(Vec<Result<String>>),
    Run { code_hash: String, seconds: f64, findings: Box<Findings>, loaded: LoadedSet },
    Eval(Evaluation),
}

pub fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    socket.write_all(&rmp_serde::to_vec_named(message).map_err(io::Error::other)?)
}

/// The worker's main function. The supervisor's socket is its standard input.
pub fn serve() -> Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut orders = BufReader::new(&socket);
    let Role::Worker { request, resources } = rmp_serde::from_read(&mut orders).map_err(io::Error::other)? else {
        io::copy(&mut orders, &mut io::sink()).ok();
        return Ok(kill_current_process_group(Signal::KILL).map_err(io::Error::from)?);
    };
    // A subject must not read our orders.
    rustix::stdio::dup2_stdin(File::open("/dev/null")?).map_err(io::Error::from)?;
    // This process must end with the supervisor even if the guard has been killed.
    set_parent_process_death_signal(Some(Signal::KILL)).ok();
    let threads = resources.threads.map_or(0, usize::from);
    // Subjects run on these threads, and expect the stack that a C program has.
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(8 << 20)
        .build_global()
        .map_err(io::Error::other)?;
    let backend = Backend::new(Setup { gpu: resources.gpu, compile_in_children: true });
    let sweeps = request.plan()?.into_iter().map(|planned| Some(planned.sweep)).collect();
    let mut worker = Worker { backend, sweeps, watch: Watch::new(backend), socket: &socket };

    while let Ok(order) = rmp_serde::from_read(&mut orders) {
        let reply = worker.obey(order);
        // SAFETY: a null stream means all of them. The worker ends by a kill, which would lose what a
        // subject has printed.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        send(&socket, &reply.unwrap_or_else(Reply::Failed))?;
    }
    Ok(())
}

struct Worker<'a> {
    backend: &'static Backend,
    /// The plan. A sweep is dropped once it has run, and with it all that it has opened.
    sweeps: Vec<Option<Box<dyn Sweep>>>,
    watch: Watch,
    socket: &'a UnixStream,
}

impl Worker<'_> {
    fn obey(&mut self, order: Order) -> Result<Reply> {
        let backend = self.backend;
        match order {
            Order::Probe(needs) => {
                let user_opens_gpu = self.sweeps.iter().flatten().any(|sweep| sweep.opens_gpu(backend));
                Ok(Reply::Probe(probe(backend, needs, user_opens_gpu)?.into()))
            }
            Order::Prepare(positions) => {
                let sweeps = positions.iter().map(|&at| sweep_at(&self.sweeps, at)).collect::<Result<Vec<_>>>()?;
                let prepare = |(turn, sweep): (usize, &&dyn Sweep)| match turn < MOST_KEPT_READY {
                    true => sweep.prepare(backend),
                    false => sweep.prepare_and_release(backend),
                };
                let prepare_all = || sweeps.par_iter().enumerate().with_max_len(1).map(prepare).collect();
                Ok(Reply::Prepare(self.watch.during(&sweeps, prepare_all)))
            }
            Order::Run { position, tiles, is_last } => {
                let reply = self.run(position, tiles);
                self.sweeps[position as usize].take_if(|_| is_last);
                reply
            }
            Order::Eval { position, operands } => {
                sweep_at(&self.sweeps, position)?.evaluate(backend, &operands).map(Reply::Eval)
            }
        }
    }

    fn run(&mut self, position: u64, tiles: Range<u64>) -> Result<Reply> {
        let Self { backend, sweeps, watch, socket } = self;
        let sweep = sweep_at(sweeps, position)?;
        let code_hash = watch.during(&[sweep], || sweep.prepare(backend))?;
        let started = Instant::now();
        let done = AtomicU64::new(0);
        let last_told = Mutex::new(started);
        let progress = |inputs| {
            let done = done.fetch_add(inputs, Relaxed) + inputs;
            if let Ok(mut last_told) = last_told.try_lock()
                && last_told.elapsed() > PROGRESS_INTERVAL
            {
                *last_told = Instant::now();
                send(socket, &Reply::Progress(done)).ok();
            }
        };
        let findings = watch.during(&[sweep], || sweep.run(backend, tiles, &progress))?;
        let seconds = started.elapsed().as_secs_f64();
        Ok(Reply::Run { code_hash, seconds, findings: findings.into(), loaded: watch.take_news() })
    }
}

fn sweep_at(sweeps: &[Option<Box<dyn Sweep>>], position: u64) -> Result<&dyn Sweep> {
    let gone = || Error::Unfinished("the worker was asked for a sweep that it has let go".into());
    sweeps[position as usize].as_deref().ok_or_else(gone)
}
