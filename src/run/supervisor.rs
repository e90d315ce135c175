//! Starts the worker, holds it to the time limit, and replaces it when it has failed.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::time::{Duration, Instant};

use super::Resources;
use super::process::WorkerProcess;
use super::worker::{Order, Reply, Role, send};
use crate::backend::Needs;
use crate::plan::{Necessity, Planned, Request};
use crate::report::{Environment, LoadedSet, Status, SweepResult};
use crate::sweep::Evaluation;
use crate::{Error, Result};

/// Opening a GPU or compiling can be slow without being stuck, whatever limit the sweeps have.
const LEAST_SETUP_TIME: Duration = Duration::from_secs(20);

const MUST_RUN: &str = "a subject of your own is skipped only if its entry in a suite is `optional`";

pub struct Supervisor<'a> {
    request: &'a Request,
    plan: &'a [Planned],
    resources: Resources,
    worker: Option<Worker>,
    /// The keys of the user's libraries that the worker may have loaded, from `Sweep::linkages`.
    loaded: Vec<String>,
}

type Worker = BufReader<WorkerProcess>;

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
        // Sweeps that load no library come last, so that the worker that has compiled them is the one that stays.
        for group in groups.into_values().rev() {
            self.drop_worker_if_unfit_for(group[0]);
            // If this crashes or hangs, each sweep prepares itself as it runs, and only the faulty one is reported as an error.
            if let Ok(Reply::Prepare(made)) = self.ask(&Order::Prepare(group.clone()), self.setup_time(), &mut |_| ()) {
                hashes.extend(group.into_iter().zip(made));
            }
        }
        hashes
    }

    /// The code hash of one sweep, which no other sweep's crash can spoil.
    pub fn prepare_alone(&mut self, position: u64) -> Result<String> {
        self.drop_worker_if_unfit_for(position);
        match self.ask(&Order::Prepare(vec![position]), self.setup_time(), &mut |_| ())? {
            Reply::Prepare(mut made) => made.pop().ok_or_else(out_of_turn)?,
            _ => Err(out_of_turn()),
        }
    }

    /// A worker that has loaded other libraries is unfit: they cannot be unloaded, and can change what the next binds to.
    fn drop_worker_if_unfit_for(&mut self, position: u64) {
        let linkages = self.plan[position as usize].sweep.linkages();
        if !linkages.is_empty() && linkages != self.loaded {
            self.worker.take_if(|_| !self.loaded.is_empty());
            self.loaded = linkages;
        }
    }

    pub fn evaluate(&mut self, position: u64, operands: Vec<u64>) -> Result<Evaluation> {
        match self.ask(&Order::Eval { position, operands }, self.resources.timeout, &mut |_| ())? {
            Reply::Eval(evaluation) => Ok(evaluation),
            _ => Err(out_of_turn()),
        }
    }

    /// Runs `sweep`, and fills in its findings or why it stopped. `progress` gets the inputs done so far.
    /// `is_last` says that no more of its tiles will be run. Returns the files that the worker has newly loaded.
    pub fn run(&mut self, sweep: &mut SweepResult, is_last: bool, progress: &mut dyn FnMut(u64)) -> LoadedSet {
        self.drop_worker_if_unfit_for(sweep.position);
        let started = Instant::now();
        let reply = self.ask(
            &Order::Run { position: sweep.position, tiles: sweep.tiles.clone(), is_last },
            self.resources.timeout,
            progress,
        );
        sweep.seconds = started.elapsed().as_secs_f64();
        let mut newly_loaded = LoadedSet::new();
        sweep.stop = match reply {
            Ok(Reply::Run { code_hash, seconds, findings, loaded }) => {
                sweep.code_hash = code_hash;
                sweep.seconds = seconds;
                sweep.findings = *findings;
                newly_loaded = loaded;
                None
            }
            Ok(_) => Some((Status::Error, out_of_turn().to_string())),
            Err(Error::Unsupported(reason)) if self.may_skip(sweep) => Some((Status::Skipped, reason)),
            Err(Error::Unsupported(reason)) => Some((Status::Error, format!("{reason}; {MUST_RUN}"))),
            Err(error) => Some((Status::Error, error.to_string())),
        };
        newly_loaded
    }

    /// Kills the worker. Dropping the result waits for it to end, which is slow if it has a context on a GPU.
    pub(super) fn dismiss(self) -> Option<WorkerProcess> {
        self.worker.map(BufReader::into_inner).inspect(WorkerProcess::kill)
    }

    pub fn may_skip(&self, sweep: &SweepResult) -> bool {
        self.plan[sweep.position as usize].necessity != Necessity::Required
    }

    fn setup_time(&self) -> Duration {
        self.resources.timeout.max(LEAST_SETUP_TIME)
    }

    /// A worker that has failed in any way is not trusted with the next order.
    fn ask(&mut self, order: &Order, limit: Duration, progress: &mut dyn FnMut(u64)) -> Result<Reply> {
        let mut worker = self.worker.take().map_or_else(|| self.start(), Ok)?;
        let deadline = Instant::now() + limit;
        worker.get_mut().deadline = deadline;
        // If this fails, the worker is dead, and reading will tell how.
        send(worker.get_ref().socket(), order).ok();
        loop {
            match rmp_serde::from_read(&mut worker) {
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
                    let status = worker.get_mut().end()?;
                    return Err(Error::Unfinished(format!("the worker process crashed ({status})")));
                }
            }
        }
    }

    fn start(&self) -> Result<Worker> {
        let role = Role::Worker { request: self.request.clone().into(), resources: self.resources };
        let unstarted = |cause| Error::Unfinished(format!("cannot start a worker process: {cause}"));
        WorkerProcess::start(&role).map(BufReader::new).map_err(unstarted)
    }
}

fn out_of_turn() -> Error {
    Error::Unfinished("the worker process answered out of turn".into())
}
