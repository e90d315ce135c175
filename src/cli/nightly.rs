//! `ulpsweep nightly`: a run into a dated folder, compared with the last good one. `docs/nightly.md` has the rules.

use std::fs;
use std::io::{Write, stderr};
use std::path::{Path, PathBuf};

use super::{Output, run, show};
use crate::diff::{Diff, Gate, Nights};
use crate::plan::{Arguments, Request, suite};
use crate::report::{ReportSource, StoredReport, new_run_id};
use crate::run::{Job, Resources, Shard};
use crate::view::{diff_text, html, junit, text};
use crate::{Error, Exit, Result, shell};

const DEFAULT_FOLDER: &str = "reports/nightly";

#[derive(clap::Args)]
pub struct Args {
    /// The folder of the nights [default: reports/nightly]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Run nothing, and make this night the baseline, with its failures
    #[arg(long, value_name = "REPORT", conflicts_with_all = ["compare", "suite", "gate"])]
    accept: Option<PathBuf>,
    /// Run nothing, and compare this night, which was made in another way
    #[arg(long, value_name = "REPORT", conflicts_with = "suite")]
    compare: Option<PathBuf>,
    /// What counts as a regression [default: changes]
    #[arg(long, value_parser = crate::choice::choice::<Gate>())]
    gate: Option<Gate>,
    /// A built-in suite or a TOML file [default: nightly, unless a subject of your own is given]
    #[arg(long, value_name = "NAME|FILE")]
    suite: Option<String>,
    #[command(flatten)]
    sweeps: Arguments,
    #[command(flatten)]
    resources: Resources,
}

impl Args {
    pub fn run(self, output: Output, command: String) -> Result<Exit> {
        let gate = self.gate.unwrap_or_default();
        let is_accepted = self.accept.is_some();
        let report = match self.accept.as_ref().or(self.compare.as_ref()) {
            Some(_) if !self.sweeps.is_empty() => {
                return Err(Error::Usage(
                    "--accept and --compare run nothing, so they take no options of a run".into(),
                ));
            }
            Some(report) => find_night(self.folder.as_deref(), report)?,
            None => self.sweep(command)?,
        };
        let nights = Nights { folder: report.parent().unwrap_or(&report).into() };
        let stored = StoredReport::open(&report)?;
        if stored.outline().run.shards > 1 {
            return Err(Error::bad_file(&report, "it is one shard of a run; `merge` the shards first"));
        }
        let night = Night { nights: &nights, folder: &report, report: &stored };
        let exit = if is_accepted { night.accept() } else { night.judge(output, gate) };
        nights.replace("index.html", &html::index_page(&nights.history()?))?;
        exit
    }

    /// Runs the sweeps, and gives the folder of their report.
    fn sweep(self, command: String) -> Result<PathBuf> {
        let request = match &self.suite {
            None if self.sweeps.own_subjects.given().next().is_some() => Request::single(self.sweeps),
            name => suite::load(name.as_deref().unwrap_or("nightly"), self.sweeps)?,
        };
        let out = self.folder.unwrap_or(DEFAULT_FOLDER.into()).join(new_run_id(chrono::Utc::now()));
        Job { request, resources: self.resources, shard: Shard::WHOLE, out: Some(out.clone()), resume: false, command }
            .run()?;
        Ok(out)
    }
}

/// The folder of a night that is given by its path, or by its name in `nights`.
fn find_night(nights: Option<&Path>, given: &Path) -> Result<PathBuf> {
    let path = if given.exists() { given.into() } else { nights.unwrap_or(Path::new(DEFAULT_FOLDER)).join(given) };
    let report = path.canonicalize().map_err(|_| Error::bad_file(given, "no such report folder"))?;
    match nights.filter(|nights| nights.canonicalize().ok().as_deref() != report.parent()) {
        Some(nights) => Err(Error::bad_file(given, format!("it is not in {}; move it there first", nights.display()))),
        None => Ok(report),
    }
}

struct Night<'a> {
    nights: &'a Nights,
    folder: &'a Path,
    report: &'a StoredReport,
}

impl Night<'_> {
    fn can_be_baseline(&self) -> bool {
        self.report.outline().conclusion().exit() != Exit::Unfinished && !self.report.outline().has_gap()
    }

    fn accept(&self) -> Result<Exit> {
        if !self.can_be_baseline() {
            let folder = self.folder.display();
            return Err(Error::Unfinished(format!(
                "{folder} did not finish or has errors, so it cannot be a baseline"
            )));
        }
        self.nights.promote(self.folder)?;
        tell(format!("the last good report is now {}", self.folder.display()));
        Ok(Exit::Clean)
    }

    /// Writes the night's pages, and makes it the baseline if it has no regression.
    fn judge(&self, output: Output, gate: Gate) -> Result<Exit> {
        let outline = self.report.outline();
        self.write(Nights::REPORT_PAGE, html::report_page(self.report)?)?;
        self.write("junit.xml", junit::report(outline))?;
        self.write("report.md", text::listing(outline, false).markdown())?;
        let exit = match self.nights.baseline()?.filter(|_| outline.run.complete) {
            Some(baseline) => self.compare(&baseline, output, gate)?,
            None => {
                tell("there is nothing to compare with, so this night stands on its own verdict".into());
                show::print(output, self.report, self.folder, false)?
            }
        };
        match exit {
            Exit::Clean => return self.accept(),
            _ if exit == Exit::Failed || self.can_be_baseline() => {
                let command = shell::command("nightly", [format!("--accept={}", self.folder.display())]);
                tell(format!("if these results are right, accept them: {command}"));
            }
            _ => tell(format!("{} did not finish or has errors", self.folder.display())),
        }
        Ok(exit)
    }

    fn compare(&self, baseline: &Path, output: Output, gate: Gate) -> Result<Exit> {
        let remedy = |_: &Error| tell("could not compare; mend the file `last-good`, or --accept a report".into());
        let baseline = StoredReport::open_complete(baseline).inspect_err(remedy)?;
        let diff = Diff::new(&baseline, self.report, gate).inspect_err(remedy)?;
        let changes = self.folder.join(Nights::DIFF_FOLDER);
        fs::create_dir_all(&changes).map_err(|cause| Error::write(&changes, cause))?;
        diff.write(&changes)?;
        self.write(Nights::DIFF_PAGE, html::diff_page(&diff)?)?;
        self.write("diff.xml", junit::diff(&diff))?;
        self.write("diff.md", diff_text::listing(&diff).markdown())?;
        run::print_gate(output, &diff, self.report, self.folder)
    }

    fn write(&self, name: &str, contents: String) -> Result<()> {
        let path = self.folder.join(name);
        fs::write(&path, contents).map_err(|cause| Error::write(path, cause))
    }
}

fn tell(news: String) {
    writeln!(stderr(), "nightly: {news}").ok();
}
