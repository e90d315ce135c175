//! The process that runs subjects. A CUDA fault poisons its process and a hung kernel cannot be
//! cancelled, so the supervisor never runs one itself.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rustix::process::{Signal, kill_current_process_group, set_parent_process_death_signal};
use serde::{Deserialize, Serialize};

use super::loaded::Watch;
use super::{Resources, probe};
use crate::cuda::{Build, Gpu};
use crate::plan::{Findings, Needs, Request, Sweep};
use crate::report::{Environment, LoadedSet};
use crate::{Error, Result, numeric};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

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
    Run(u64, Range<u64>),
    /// An input of the plan's first sweep.
    Eval(Vec<u64>),
}

/// Each order gets any number of `Progress`, and then the reply of its name or `Failed`.
#[derive(Serialize, Deserialize)]
pub enum Reply {
    Progress(u64),
    Failed(Error),
    Probe(Box<Environment>),
    Prepare(Vec<Result<String>>),
    Run { code_hash: String, seconds: f64, findings: Box<Findings>, loaded: LoadedSet },
    Eval(numeric::Evaluation),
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
    Gpu::choose(resources.gpu);
    Build::use_child_processes();
    let threads = resources.threads.map_or(0, usize::from);
    // Subjects run on these threads, and expect the stack that a C program has.
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(8 << 20)
        .build_global()
        .map_err(io::Error::other)?;
    let plan = request.plan()?;
    let mut evaluated = None;
    let mut watch = Watch::default();

    while let Ok(order) = rmp_serde::from_read(&mut orders) {
        let reply = match order {
            Order::Probe(needs) => probe(needs, &plan).map(|environment| Reply::Probe(environment.into())),
            Order::Prepare(positions) => {
                let sweeps: Vec<_> = positions.iter().map(|&at| &*plan[at as usize].sweep).collect();
                let prepare = || sweeps.par_iter().with_max_len(1).map(|sweep| sweep.prepare()).collect();
                Ok(Reply::Prepare(watch.during(&sweeps, prepare)))
            }
            Order::Run(position, tiles) => run(&*plan[position as usize].sweep, tiles, &socket, &mut watch),
            Order::Eval(operands) => {
                let sweep = match &mut evaluated {
                    Some(sweep) => sweep,
                    none => none.insert(numeric::plan(&request.selections[0], &[])?.remove(0)),
                };
                sweep.evaluate(&operands).map(Reply::Eval)
            }
        };
        // SAFETY: a null stream means all of them. The worker ends by a kill, which would lose what a
        // subject has printed.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        send(&socket, &reply.unwrap_or_else(Reply::Failed))?;
    }
    Ok(())
}

fn run(sweep: &dyn Sweep, tiles: Range<u64>, socket: &UnixStream, watch: &mut Watch) -> Result<Reply> {
    let code_hash = watch.during(&[sweep], || sweep.prepare())?;
    let started = Instant::now();
    let (done, told) = (AtomicU64::new(0), Mutex::new(started));
    let progress = |inputs| {
        let done = done.fetch_add(inputs, Relaxed) + inputs;
        if let Ok(mut told) = told.try_lock()
            && told.elapsed() > PROGRESS_INTERVAL
        {
            *told = Instant::now();
            send(socket, &Reply::Progress(done)).ok();
        }
    };
    let findings = watch.during(&[sweep], || sweep.run(tiles, &progress))?;
    let seconds = started.elapsed().as_secs_f64();
    Ok(Reply::Run { code_hash, seconds, findings: findings.into(), loaded: watch.take_news() })
}
