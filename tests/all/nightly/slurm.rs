//! The Slurm jobs, under a mock `sbatch`. `scripts/slurm/loopback-test.sh` tries them on a real Slurm.

use std::fs;
use std::process::Command;

use crate::support::{Ran, Scratch, exact_table, program, repository};

/// Runs a job at once, from a copy of its script and with none of the caller's variables, as Slurm does under
/// `SBATCH_EXPORT=NONE`. Each task adds its exit code to the file `codes`.
const SBATCH: &str = r#"
    tasks=1
    while [[ $1 == --* ]]; do
      [[ $1 == --array=1-* ]] && tasks=${1#--array=1-}
      shift
    done
    cp "$1" spooled
    for ((task = 1; task <= tasks; task++)); do
      env -i PATH="$(getconf PATH)" SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=$task "$BASH" spooled "${@:2}" >&2
      echo $? >>codes
    done
    echo '7;cluster'"#;

struct Cluster(Scratch);

impl Cluster {
    fn new() -> Self {
        let scratch = Scratch::new();
        scratch.write_script("bin/sbatch", SBATCH);
        scratch.write_script("program", &format!("exec '{}' \"$@\"", program().display()));
        scratch.write("suite.toml", "[[sweep]]\nop = 'exp'\nformat = 'f16'\non = ['table:exp.bin', 'cpu']\n");
        Self(scratch)
    }

    fn submit(&self) -> Ran {
        let path = format!("{}:{}", self.0.path("bin").display(), std::env::var("PATH").unwrap());
        let mut command = Command::new(repository("scripts/slurm/submit.sh"));
        command.env("PATH", path).env("SBATCH_EXPORT", "NONE").env("SHARDS", "2").env("ULPSWEEP", "./program");
        command.current_dir(self.0.path("")).args(["my nights", "--suite", "suite.toml"]);
        Ran::from(command.output().unwrap())
    }

    /// A night on which one result is this many steps off. Gives the exit codes of both shards and of the last job.
    #[track_caller]
    fn night(&self, steps: u16) -> Vec<i32> {
        let mut table = exact_table("exp", "f16");
        table[0x3c00] += steps;
        self.0.write_table("exp.bin", &table);
        self.0.write("codes", "");
        assert_eq!(self.submit().exits(0).stdout, "7\n");
        fs::read_to_string(self.0.path("codes")).unwrap().lines().map(|code| code.parse().unwrap()).collect()
    }
}

#[test]
fn jobs_that_inherit_no_environment_tell_a_good_night_from_a_regression() {
    let cluster = Cluster::new();
    assert_eq!(cluster.night(0), [0, 0, 0]);
    assert_eq!(cluster.night(9), [0, 0, 1]);
    assert_eq!(cluster.night(0), [0, 0, 0]);
}

#[test]
fn a_program_that_exits_1_without_a_report_is_not_a_regression() {
    let cluster = Cluster::new();
    cluster.0.write_script("program", "exit 1");
    assert_eq!(cluster.night(0), [3, 3, 3]);
}

#[test]
fn a_refused_submission_is_not_a_regression() {
    let cluster = Cluster::new();
    cluster.0.write_script("bin/sbatch", "echo 'invalid partition' >&2; exit 1");
    cluster.submit().exits(3).complains("invalid partition");
    fs::remove_file(cluster.0.path("program")).unwrap();
    cluster.submit().exits(2).complains("cannot find ulpsweep");
}

#[test]
fn a_job_that_lacks_its_arguments_is_not_a_regression() {
    for job in ["scripts/slurm/shard.sbatch", "scripts/slurm/merge.sbatch"] {
        Ran::from(Command::new("bash").arg(repository(job)).output().unwrap()).exits(3).complains("unbound variable");
    }
}
