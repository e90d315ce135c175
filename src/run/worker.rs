//! The process that runs subjects. A CUDA fault poisons its process and a hung kernel cannot be
//! cancelled, so the supervisor never runs one itself.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Resources, probe};
use crate::cuda::{Build, Gpu};
use crate::plan::{Findings, Needs, Planned, Request};
use crate::report::Environment;
use crate::{Error, Result, numeric};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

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
    Run { code_hash: String, seconds: f64, findings: Box<Findings> },
    Eval(numeric::Evaluation),
}

pub fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    socket.write_all(&rmp_serde::to_vec_named(message).map_err(io::Error::other)?)
}

/// The worker's main function. The supervisor's socket is its standard input.
pub fn serve() -> Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let nothing = File::open("/dev/null")?;
    // SAFETY: neither call touches memory. The first keeps a subject from reading our orders, and the
    // second ends this process if the supervisor is killed.
    unsafe {
        libc::dup2(nothing.as_raw_fd(), libc::STDIN_FILENO);
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
    }
    let mut orders = BufReader::new(&socket);
    let (request, resources): (Request, Resources) = rmp_serde::from_read(&mut orders).map_err(io::Error::other)?;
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

    while let Ok(order) = rmp_serde::from_read(&mut orders) {
        let reply = match order {
            Order::Probe(needs) => probe(needs, &plan).map(|environment| Reply::Probe(environment.into())),
            Order::Prepare(positions) => Ok(Reply::Prepare(
                positions.par_iter().with_max_len(1).map(|&at| plan[at as usize].sweep.prepare()).collect(),
            )),
            Order::Run(position, tiles) => run(&plan[position as usize], tiles, &socket),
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

fn run(Planned { sweep, .. }: &Planned, tiles: Range<u64>, socket: &UnixStream) -> Result<Reply> {
    let code_hash = sweep.prepare()?;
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
    let findings = sweep.run(tiles, &progress)?;
    Ok(Reply::Run { code_hash, seconds: started.elapsed().as_secs_f64(), findings: findings.into() })
}
