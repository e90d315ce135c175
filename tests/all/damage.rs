//! Reports in which a bit has been flipped.

use std::fs;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use ulpsweep::diff::{Diff, Gate};
use ulpsweep::hash::mix;
use ulpsweep::report::{Report, StoredReport};

use crate::support::{Scratch, TRUNCATING_MUL, repository};

/// Version 0.1.0 wrote it from the suite beside it. It is small enough to be read thousands of times.
const SMALL_VERSION_1: &str = "tests/cases/version1/report";
const VERSION_1_REPORTS: [&str; 3] = [SMALL_VERSION_1, "tests/stored/v1/report", "golden/baseline"];

fn files_of(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn name_of(file: &Path) -> &str {
    file.file_name().unwrap().to_str().unwrap()
}

/// Reads the report beside `file` with each of these bits flipped in turn, and leaves the file as it was.
fn read_flipped(file: &Path, bits: impl Iterator<Item = usize>, mut judge: impl FnMut(usize, Result<Report, String>)) {
    let whole = fs::read(file).unwrap();
    let opened = fs::File::options().write(true).open(file).unwrap();
    for bit in bits {
        let byte = bit / 8;
        opened.write_all_at(&[whole[byte] ^ 1 << (bit % 8)], byte as u64).unwrap();
        let folder = file.parent().unwrap();
        let read = Report::read(folder).map_err(|error| error.to_string());
        let streamed = StoredReport::open(folder).map_err(|error| error.to_string());
        assert_eq!(streamed.err().as_ref(), read.as_ref().err(), "bit {bit} of {}", name_of(file));
        judge(bit, read);
        opened.write_all_at(&[whole[byte]], byte as u64).unwrap();
    }
}

fn bit_count(file: &Path) -> usize {
    fs::metadata(file).unwrap().len() as usize * 8
}

fn seeded_bits(file: &Path, count: u64) -> impl Iterator<Item = usize> + use<> {
    let bits = bit_count(file) as u64;
    (1..=count).map(move |seed| (mix(seed) % bits) as usize)
}

#[track_caller]
fn assert_refused(file: &Path, bits: impl Iterator<Item = usize>) {
    read_flipped(file, bits, |bit, read| {
        let refusal = read.err().unwrap_or_else(|| panic!("bit {bit} of {} went unnoticed", name_of(file)));
        assert!(refusal.starts_with(&format!("{}: ", file.display())), "bit {bit} of {}: {refusal}", name_of(file));
    });
}

#[test]
fn a_flip_in_any_file_of_a_new_report_is_refused_by_name() {
    flip_a_new_report(20);
}

#[test]
#[ignore = "is slow"]
fn each_of_thousands_of_flips_is_refused_or_harmless() {
    flip_a_new_report(200);
    flip_a_report_of_version_1(500);
}

fn flip_a_new_report(flips_per_file: u64) {
    let scratch = Scratch::new();
    scratch.library("mul.so", TRUNCATING_MUL, &[]);
    let mut report =
        scratch.sweep("--op mul --format bf16 --lib mul.so:mul:batch --range a=0x3fc1,b=1..2 --ulp 0 --out r", 1);
    for complete in [true, false] {
        report.run.complete = complete;
        report.write(&scratch.path("r")).unwrap();
        for file in files_of(&scratch.path("r")) {
            // The file's last bytes hold the checksum itself.
            let end = bit_count(&file);
            assert_refused(&file, seeded_bits(&file, flips_per_file).chain(0..32).chain(end - 64..end));
        }
        assert_eq!(scratch.report("r").run, report.run);
    }
}

#[test]
fn no_flip_passes_a_new_report_off_as_version_1() {
    let scratch = Scratch::new();
    scratch.sweep("--op neg --format f16 --on cpu --out r", 0);
    let run = scratch.path("r/run.parquet");
    assert_refused(&run, 0..bit_count(&run));

    fs::copy(repository("tests/stored/v1/report/outcomes.parquet"), scratch.path("r/outcomes.parquet")).unwrap();
    scratch.run("show r").exits(2).complains("r/outcomes.parquet: damaged, or written by another program");
}

#[test]
fn every_report_of_version_1_passes_its_checks() {
    for folder in VERSION_1_REPORTS {
        let report = Report::read_complete(&repository(folder)).unwrap();
        assert!(report.run.schema_version == 1 && report.sweeps.len() as u64 == report.run.plan_sweeps, "{folder}");
    }
}

/// Nothing in version 1 vouches for text, times or a fractional error, so such a flip may be read.
#[test]
fn a_flip_in_version_1_is_refused_or_changes_no_verdict() {
    flip_a_report_of_version_1(50);
}

fn flip_a_report_of_version_1(flips_per_file: u64) {
    let scratch = Scratch::new();
    for file in files_of(&repository(SMALL_VERSION_1)) {
        scratch.write(&format!("r/{}", name_of(&file)), fs::read(&file).unwrap());
    }
    let whole = scratch.report("r");
    let verdicts = |report: &Report| {
        Vec::from_iter(report.sweeps.iter().map(|sweep| (sweep.status(), sweep.findings.tally.counts)))
    };
    for file in files_of(&scratch.path("r")) {
        read_flipped(&file, seeded_bits(&file, flips_per_file), |bit, read| {
            let flip = format!("bit {bit} of {}", name_of(&file));
            match read {
                Err(refusal) => assert!(refusal.contains(name_of(&file)), "{flip}: {refusal}"),
                // A report that reads as unfinished gives no verdict.
                Ok(read) if !read.run.complete => assert_eq!(name_of(&file), "run.parquet"),
                Ok(read) => {
                    assert!(verdicts(&read) == verdicts(&whole), "{flip}");
                    assert_eq!(Diff::new(&whole, &read, Gate::Changes).unwrap().changed().count(), 0, "{flip}");
                }
            }
        });
    }
}
