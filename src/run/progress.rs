//! Shows how a run is going: a bar on a terminal, and plain lines in a log.

use std::io::{Write, stderr};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::report::{Status, SweepResult};

/// The bar's units for one sweep.
const PARTS: u64 = 1000;
const LOG_INTERVAL: Duration = Duration::from_secs(10);
/// A quicker sweep gets a line in the log only if it went wrong.
const NOTABLE_SECONDS: f64 = 1.0;

pub struct Progress {
    bar: ProgressBar,
    done: u64,
    sweeps: usize,
    running_name: String,
    /// Roughly how many inputs the running sweep has in this shard.
    running_inputs: f64,
    logged: Instant,
}

impl Progress {
    pub fn new(sweeps: usize) -> Self {
        let style = ProgressStyle::with_template("{bar:30} {percent:>3}% {elapsed:>4} {wide_msg}")
            .expect("the template is valid");
        let bar = ProgressBar::new(sweeps as u64 * PARTS).with_style(style);
        Self { bar, done: 0, sweeps, running_name: String::new(), running_inputs: 1.0, logged: Instant::now() }
    }

    pub fn begin(&mut self, SweepResult { label, tiles, .. }: &SweepResult) {
        self.running_name = label.sweep.clone();
        self.running_inputs = label.planned as f64 * (tiles.end - tiles.start) as f64 / label.tiles as f64;
        self.bar.set_message(label.sweep.clone());
    }

    pub fn advance(&mut self, inputs_done: u64) {
        let share = (inputs_done as f64 / self.running_inputs).min(1.0);
        self.bar.set_position(self.done * PARTS + (share * PARTS as f64) as u64);
        if self.logged.elapsed() > LOG_INTERVAL {
            self.log(format!("{}: {:.0}%", self.running_name, share * 100.0));
        }
    }

    pub fn end(&mut self, sweep: &SweepResult) {
        let notable = sweep.seconds > NOTABLE_SECONDS || sweep.status() <= Status::Error;
        if notable || self.logged.elapsed() > LOG_INTERVAL {
            self.log(format!("{}: {} in {:.1} s", sweep.label.sweep, sweep.status(), sweep.seconds));
        }
        self.done += 1;
        self.bar.set_position(self.done * PARTS);
    }

    fn log(&mut self, line: String) {
        self.logged = Instant::now();
        if self.bar.is_hidden() {
            writeln!(stderr(), "[{}/{}] {line}", self.done + 1, self.sweeps).ok();
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
