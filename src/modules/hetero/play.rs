//! Plays a scenario in each assignment of sides, under a watch that turns a hang into an error.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use super::fixture::{DEVICE_LIMIT, Fixture, StepResults};
use super::script::{Flow, Round, Scenario, Step, Verb, call};
use super::sides::{Assignment, RoundSides, Side};
use super::tickets::{Contest, ENOUGH_OVERTAKINGS};
use crate::backend::cuda::Stream;
use crate::modules::Checks;
use crate::report::{Findings, Label, OutcomeCount};
use crate::{Error, Result};

/// How long a step may take. It is longer than the device's limit, so that a kernel has ended itself before its process is given up.
const HOST_LIMIT: Duration = DEVICE_LIMIT.saturating_add(Duration::from_secs(2));
/// The limit is counted in ticks, so that time in which the process did not run is not held against it.
const TICK: Duration = Duration::from_millis(50);

/// What both compilers must agree on.
const LAYOUT: [Verb; 2] = [Verb::Size, Verb::Alignment];

/// What the thread that plays tells the thread that watches.
enum News {
    Began(String),
    Compared { got: u64, want: u64, what: String },
    Counted(OutcomeCount),
    Doubted(&'static str),
    Ended(Result<()>),
}

/// Every assignment, or the host alone.
fn assignments(scenario: &Scenario, with_device: bool) -> Vec<Assignment> {
    if with_device { Assignment::all(scenario) } else { vec![Assignment::HostAlone] }
}

/// How many comparisons [`play`] makes.
pub fn planned(scenario: &Scenario, with_device: bool) -> u64 {
    let each = scenario.rounds.iter().map(Round::comparisons).sum::<usize>() + 1;
    (usize::from(with_device) * LAYOUT.len() + assignments(scenario, with_device).len() * each) as u64
}

/// A thread cannot be stopped, so one that hangs is left behind. The error then ends the worker process.
pub fn play(label: &Label, scenario: &Scenario, fixture: Arc<Fixture>) -> Result<Findings> {
    let known_fault = scenario.known_fault;
    let (news, inbox) = mpsc::channel();
    let scenario = scenario.clone();
    thread::Builder::new().spawn(move || {
        let played = fixture.stream().and_then(|stream| Player { fixture, stream, news: &news }.play(&scenario));
        news.send(News::Ended(played)).ok();
    })?;

    let mut checks = Checks::new(label);
    let mut doing = String::new();
    let mut first_failure = None;
    let mut silence = Duration::ZERO;
    let mut outcomes = Vec::new();
    let mut doubt = None;
    let cause = loop {
        match inbox.recv_timeout(TICK) {
            Ok(News::Began(what)) => {
                doing = what;
                silence = Duration::ZERO;
            }
            Ok(News::Compared { got, want, what }) if known_fault.is_some_and(|fault| fault.explains(got, want)) => {
                checks.equal_or_waived(got, want, true, || what);
            }
            Ok(News::Compared { got, want, what }) => checks.equal(got, want, || {
                first_failure.get_or_insert_with(|| format!("; before that, {what}: got {got:#x}, want {want:#x}"));
                what
            }),
            Ok(News::Counted(outcome)) => outcomes.push(outcome),
            Ok(News::Doubted(why)) => doubt = Some(why),
            Ok(News::Ended(Ok(()))) => {
                let mut findings = Findings { outcomes, ..checks.finish() };
                if let Some(why) = doubt.filter(|_| first_failure.is_none()) {
                    findings.leave_undecided(why);
                }
                return Ok(findings);
            }
            Ok(News::Ended(Err(error))) => break error.to_string(),
            Err(RecvTimeoutError::Timeout) if silence < HOST_LIMIT => silence += TICK,
            Err(RecvTimeoutError::Timeout) => break format!("the host gave up after {} s", HOST_LIMIT.as_secs()),
            Err(RecvTimeoutError::Disconnected) => break "its thread panicked".into(),
        }
    };
    Err(Error::Unfinished(format!("{doing} did not end: {cause}{}", first_failure.unwrap_or_default())))
}

struct Player<'a> {
    fixture: Arc<Fixture>,
    stream: Option<Stream>,
    news: &'a Sender<News>,
}

impl Player<'_> {
    fn play(self, scenario: &Scenario) -> Result<()> {
        let with_device = self.stream.is_some();
        let mut agree = true;
        for verb in LAYOUT.into_iter().filter(|_| with_device) {
            let what = format!("layout: the {verb} on the device, against the host's");
            let got = self.ask(verb, Side::Device)?;
            let want = self.ask(verb, Side::Host)?;
            self.compare(got, want, what);
            agree &= got == want;
        }
        if !agree {
            // Steps would crash or hang, and so hide the cause. What is not checked has not passed.
            let unmade = LAYOUT.len() as u64..planned(scenario, with_device);
            unmade.for_each(|_| self.compare(0, 1, "not checked, since the layouts differ".into()));
            return Ok(());
        }
        let footprint = self.ask(Verb::Footprint, Side::Host)?;
        for assignment in assignments(scenario, with_device) {
            self.fixture.reset();
            for (at, round) in scenario.rounds.iter().enumerate() {
                let RoundSides { steps: sides, checker } = assignment.sides(scenario, at);
                let place = format!("{assignment}: round {at}");
                if round.is_contest() {
                    self.judge_contest(&place, &round.steps, &sides, checker)?;
                } else {
                    self.judge(&place, &round.steps, &sides)?;
                }
                let place = format!("{place}, after {}", round.steps[round.steps.len() - 1]);
                round.checks.iter().try_for_each(|&check| self.judge(&place, &[check], &[checker]))?;
            }
            let overrun = self.fixture.bytes_overrun(footprint);
            self.compare(overrun, 0, format!("{assignment}: bytes written past the object"));
        }
        Ok(())
    }

    fn judge(&self, place: &str, steps: &[Step], sides: &[Side]) -> Result<()> {
        let answers = self.perform(place, steps, sides)?;
        for ((step, side), answer) in steps.iter().zip(sides).zip(&answers) {
            let what = format!("{place}, {step} on the {side}");
            if step.flow == Flow::Blocks {
                // How many is a matter of timing, so that is an outcome, and a known failure diffs clean.
                let what = format!("{what}, threads that returned early");
                if answer.early > 0 {
                    self.tell(News::Counted(OutcomeCount {
                        outcome: what.clone(),
                        count: answer.early,
                        forbidden: true,
                    }));
                }
                self.compare((answer.early > 0).into(), 0, what);
            }
            for (thread, &got) in answer.results.iter().enumerate() {
                self.compare(
                    got,
                    step.want,
                    if step.threads > 1 { format!("{what}, thread {thread}") } else { what.clone() },
                );
            }
        }
        Ok(())
    }

    /// `checker` takes one more ticket, which tells how many there were.
    fn judge_contest(&self, place: &str, steps: &[Step], sides: &[Side], checker: Side) -> Result<()> {
        let contest = Contest::new(self.perform(place, steps, sides)?.into_iter().flat_map(|answer| answer.results));
        let next = self.perform(place, &[call(Verb::Ticket, [])], &[checker])?[0].results[0];
        self.compare((!contest.was_fair(next)).into(), 0, format!("{place}, tickets that were taken twice or never"));
        let outcome = format!("{place}, times that a thread was overtaken");
        self.tell(News::Counted(OutcomeCount { outcome, count: contest.overtakings, forbidden: false }));
        // The device's threads are lanes of a warp, which need no luck to run at once.
        if sides.contains(&Side::Host) && contest.overtakings < ENOUGH_OVERTAKINGS {
            self.tell(News::Doubted("the threads hardly ever ran at once; it needs two free cores"));
        }
        Ok(())
    }

    fn ask(&self, verb: Verb, side: Side) -> Result<u64> {
        Ok(self.perform("layout", &[call(verb, [])], &[side])?[0].results[0])
    }

    fn perform(&self, place: &str, steps: &[Step], sides: &[Side]) -> Result<Vec<StepResults>> {
        let named: Vec<String> = steps.iter().zip(sides).map(|(step, side)| format!("{step} on the {side}")).collect();
        // If the watch has given up, a step that was only very slow must be the last.
        self.news
            .send(News::Began(format!("{place}, {}", named.join(" with "))))
            .map_err(|_| Error::Unfinished(String::new()))?;
        self.fixture.perform(self.stream.as_ref(), steps, sides)
    }

    fn compare(&self, got: u64, want: u64, what: String) {
        self.tell(News::Compared { got, want, what });
    }

    fn tell(&self, news: News) {
        self.news.send(news).ok();
    }
}
