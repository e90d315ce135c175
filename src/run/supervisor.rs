//! Starts the worker, holds it to the time limit, and replaces it when it has failed.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use super::Resources;
use super::worker::{Order, Reply, send};
use crate::numeric::Evaluation;
use crate::plan::{Needs, Planned, Request};
use crate::report::{Environment, Status, SweepResult};
use crate::{Error, Result};

/// Opening a GPU or compiling can be slow without being stuck, whatever limit the sweeps have.
const LEAST_SETUP_TIME: Duration = Duration::from_secs(20);

pub struct Supervisor<'a> {
    request: &'a Request,
    plan: &'a [Planned],
    resources: Resources,
    worker: Option<Worker>,
    /// The linkages that the worker may have loaded.
    loaded: Vec<String>,
}

struct Worker {
    process: Child,
    replies: BufReader<Timed>,
}

/// A socket whose reads fail after a deadline.
struct Timed {
    socket: UnixStream,
    deadline: Instant,
}

impl Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A timeout of zero is an error, which is just what is wanted.
        self.socket.set_read_timeout(Some(self.deadline.saturating_duration_since(Instant::now())))?;
        self.socket.read(buffer)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

impl<'a> Supervisor<'a> {
    pub fn new(request: &'a Request, plan: &'a [Planned], resources: Resources) -> Self {
        Self { request, plan, resources, worker: None, loaded: Vec::new() }
    }

    pub fn probe(&mut self, needs: Needs) -> Result<Environment> {
        match self.ask(&Order::Probe(needs), self.setup_time(), &mut |_| ())? {
            Reply::Probe(environment) => Ok(*environment),
            _ => Err(out_of_turn()),
        }
    }

    /// The code hash of each of these sweeps, or why it has none, by position.
    pub fn prepare(&mut self, positions: impl Iterator<Item = u64>) -> BTreeMap<u64, Result<String>> {
        let mut groups: BTreeMap<Vec<String>, Vec<u64>> = BTreeMap::new();
        positions.for_each(|at| groups.entry(self.plan[at as usize].sweep.linkages()).or_default().push(at));
        let mut hashes = BTreeMap::new();
        // Those that load no library come last, so that their work is kept.
        for group in groups.into_values().rev() {
            self.make_room_for(group[0]);
            // If this crashes or hangs, each sweep prepares itself as it runs, and the culprit gets the row.
            if let Ok(Reply::Prepare(made)) = self.ask(&Order::Prepare(group.clone()), self.setup_time(), &mut |_| ()) {
                hashes.extend(group.into_iter().zip(made));
            }
        }
        hashes
    }

    /// A library can change what the next one binds to, and cannot be unloaded.
    fn make_room_for(&mut self, position: u64) {
        let linkages = self.plan[position as usize].sweep.linkages();
        if !linkages.is_empty() && linkages != self.loaded {
            self.worker.take_if(|_| !self.loaded.is_empty());
            self.loaded = linkages;
        }
    }

    pub fn evaluate(&mut self, operands: Vec<u64>) -> Result<Evaluation> {
        match self.ask(&Order::Eval(operands), self.resources.timeout, &mut |_| ())? {
            Reply::Eval(evaluation) => Ok(evaluation),
            _ => Err(out_of_turn()),
        }
    }

    /// Runs `sweep`, and fills in its findings or why it stopped. `progress` gets the inputs done so far.
    pub fn run(&mut self, sweep: &mut SweepResult, progress: &mut dyn FnMut(u64)) {
        self.make_room_for(sweep.position);
        let started = Instant::now();
        let reply = self.ask(&Order::Run(sweep.position, sweep.tiles.clone()), self.resources.timeout, progress);
        sweep.seconds = started.elapsed().as_secs_f64();
        sweep.stop = match reply {
            Ok(Reply::Run { code_hash, seconds, findings }) => {
                (sweep.code_hash, sweep.seconds, sweep.findings) = (code_hash, seconds, *findings);
                None
            }
            Ok(_) => Some((Status::Error, out_of_turn().to_string())),
            Err(Error::Unsupported(reason)) => Some((Status::Skipped, reason)),
            Err(error) => Some((Status::Error, error.to_string())),
        };
    }

    fn setup_time(&self) -> Duration {
        self.resources.timeout.max(LEAST_SETUP_TIME)
    }

    /// A worker that has failed in any way is not trusted with the next order.
    fn ask(&mut self, order: &Order, limit: Duration, progress: &mut dyn FnMut(u64)) -> Result<Reply> {
        let mut worker = self.worker.take().map_or_else(|| self.start(), Ok)?;
        let deadline = Instant::now() + limit;
        worker.replies.get_mut().deadline = deadline;
        // If this fails, the worker is dead, and reading will tell how.
        send(&worker.replies.get_ref().socket, order).ok();
        loop {
            match rmp_serde::from_read(&mut worker.replies) {
                Ok(Reply::Progress(inputs)) => progress(inputs),
                Ok(Reply::Failed(error)) => {
                    self.worker = matches!(error, Error::Unsupported(_)).then_some(worker);
                    return Err(error);
                }
                Ok(reply) => {
                    self.worker = Some(worker);
                    return Ok(reply);
                }
                Err(_) if Instant::now() + Duration::from_millis(10) >= deadline => {
                    let limit = limit.as_secs_f64();
                    return Err(Error::Unfinished(format!(
                        "timed out after {limit} s; it hangs, or needs a longer --timeout"
                    )));
                }
                Err(_) => {
                    worker.process.kill().ok();
                    return Err(Error::Unfinished(format!("the worker process crashed ({})", worker.process.wait()?)));
                }
            }
        }
    }

    fn start(&self) -> Result<Worker> {
        let (socket, theirs) = UnixStream::pair()?;
        // What a subject prints goes to standard error, and never among the results. The link is to this
        // very program, even if its file has been replaced since it started.
        let mut command = Command::new("/proc/self/exe");
        let process = command.arg("worker").stdin(OwnedFd::from(theirs)).stdout(io::stderr()).spawn();
        let process = process.map_err(|cause| Error::Unfinished(format!("cannot start a worker process: {cause}")))?;
        let worker = Worker { process, replies: BufReader::new(Timed { socket, deadline: Instant::now() }) };
        drop(command);
        send(&worker.replies.get_ref().socket, &(self.request, self.resources))?;
        Ok(worker)
    }
}

fn out_of_turn() -> Error {
    Error::Unfinished("the worker process answered out of turn".into())
}
