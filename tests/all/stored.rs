//! Reports on disk: those of released versions, and damaged ones.

use std::fs;

use serde_json::json;
use ulpsweep::diff::{Diff, Gate};
use ulpsweep::report::{Report, ReportSource, SCHEMA_VERSION, StoredReport, SweepResult};
use ulpsweep::sweep::{Quota, Tally};
use ulpsweep::view::{html, junit, text};

use crate::support::{Scratch, repository};

/// Each folder was written by a released version, and is never made again.
#[test]
fn a_report_of_each_schema_version_opens_whole() {
    for version in 1..=SCHEMA_VERSION {
        let folder = repository(&format!("tests/stored/v{version}"));
        let report = Report::read_complete(&folder.join("report")).unwrap();
        assert_eq!(report.run.schema_version, version);
        let tallies = || report.sweeps.iter().map(|sweep| &sweep.findings.tally);
        assert!(tallies().any(|tally| !tally.regions.is_empty() && tally.truncated()) && report.waivers[0].matched > 0);

        // Its suite still runs, and still gives the same rows and digests.
        let scratch = Scratch::new();
        scratch.library("mul.so", crate::support::TRUNCATING_MUL, &[]);
        fs::copy(folder.join("suite.toml"), scratch.path("suite.toml")).unwrap();
        fs::copy(repository("tests/cases/torch-cuda-gelu-f16.npy"), scratch.path("gelu.npy")).unwrap();
        let today = scratch.sweep("--suite suite.toml", 1);
        assert!(today.sweeps.iter().map(|sweep| as_of_version(version, sweep)).eq(tallies().cloned()));
        for gate in [Gate::Changes, Gate::Failures] {
            assert_eq!(Diff::new(&report, &today, gate).unwrap().changed().count(), 0);
            assert_eq!(Diff::new(&today, &report, gate).unwrap().changed().count(), 0);
        }
    }
}

/// What a report of this schema version would hold of a sweep.
fn as_of_version(version: u32, sweep: &SweepResult) -> Tally {
    let mut tally = sweep.findings.tally.clone();
    if version == 1 {
        let mut reasons = Quota::of(sweep.label.planned).reasons(&tally.rows).into_iter();
        tally.rows.retain(|_| reasons.next().unwrap().worst);
        tally.tiles.iter_mut().for_each(|tile| tile.failing_digest = None);
        tally.stats = None;
    }
    tally
}

#[test]
fn a_report_that_is_streamed_shows_as_one_that_is_read_whole() {
    for version in 1..=SCHEMA_VERSION {
        let folder = repository(&format!("tests/stored/v{version}/report"));
        let whole = Report::read(&folder).unwrap();
        let stored = StoredReport::open(&folder).unwrap();
        let outline = stored.outline();
        assert!(outline.sweeps.iter().all(|sweep| sweep.findings.tally.rows.len() <= 16));
        assert_eq!(text::closing_table(outline, true), text::closing_table(&whole, true));
        assert_eq!(junit::report(outline), junit::report(&whole));
        assert_eq!(json!(stored.summary_rows()), json!(whole.summary_rows()));
        assert!(html::report_page(&stored).unwrap() == html::report_page(&whole).unwrap());
        for place in (0..whole.sweeps.len()).rev() {
            assert!(*stored.whole_sweep(place).unwrap() == whole.sweeps[place]);
        }
    }
}

#[test]
fn a_damaged_foreign_or_newer_report_is_named_with_its_cause() {
    let scratch = Scratch::new();
    let good = scratch.sweep("--op exp --on cpu --out good", 0);
    scratch.sweep("--op exp --on cpu --out other", 0);
    let damaged = |damage: &dyn Fn(), message: &str| {
        fs::create_dir_all(scratch.path("bad")).unwrap();
        good.write(&scratch.path("bad")).unwrap();
        damage();
        for command in ["show bad", "diff good bad", "run --op exp --on cpu --baseline bad"] {
            scratch.run(command).exits(2).complains(message);
        }
    };
    let copy = |from: &str, to: &str| _ = fs::copy(scratch.path(from), scratch.path(to)).unwrap();
    let rewrite = |change: fn(&mut Report)| {
        let mut report = good.clone();
        change(&mut report);
        report.write(&scratch.path("bad")).unwrap();
    };
    for file in ["run", "summary", "mismatches", "tiles", "regions", "outcomes", "histogram", "waivers", "loaded"] {
        let name = format!("bad/{file}.parquet");
        let halve = || scratch.write(&name, &fs::read(scratch.path(&name)).unwrap()[..200]);
        damaged(&halve, &format!("{name}: truncated, damaged or not Parquet"));
    }
    damaged(&|| fs::remove_file(scratch.path("bad/tiles.parquet")).unwrap(), "bad/tiles.parquet: No such file");
    damaged(&|| fs::remove_file(scratch.path("bad/run.parquet")).unwrap(), "has no run.parquet");
    damaged(&|| copy("good/tiles.parquet", "bad/run.parquet"), "bad/run.parquet: not a table of an ulpsweep report");
    damaged(
        &|| copy("other/mismatches.parquet", "bad/mismatches.parquet"),
        "bad/mismatches.parquet: it does not belong",
    );
    damaged(&|| copy("other/summary.parquet", "bad/summary.parquet"), "bad/summary.parquet: it does not belong");
    damaged(&|| rewrite(|report| report.run.schema_version += 1), "bad/run.parquet: its schema version is");
    damaged(&|| rewrite(|report| report.sweeps[0].findings.tally.tiles.clear()), "bad/tiles.parquet: rows are missing");
    damaged(
        &|| rewrite(|report| report.sweeps[0].findings.tally.rows.clear()),
        "bad/mismatches.parquet: rows are missing",
    );
    damaged(
        &|| rewrite(|report| report.sweeps[0].findings.tally.stats.as_mut().unwrap().histogram.clear()),
        "bad/histogram.parquet: rows are missing",
    );
    damaged(&|| rewrite(|report| drop(report.sweeps.pop())), "bad/summary.parquet: rows are missing");
}
