//! The command line. Each command has a file; results go to standard output, and all else to standard error.

mod diff;
mod doctor;
mod eval;
mod list;
mod lists;
mod merge;
mod nightly;
mod run;
mod show;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

use clap::{CommandFactory, Parser, Subcommand};

use crate::{Error, Exit, Result, shell};

/// Checks f16, bf16, fp8 and f32 operations on every input, on the GPU and the CPU.
#[derive(Parser)]
#[command(
    name = "ulpsweep",
    version,
    after_help = "Exit codes: 0 nothing failed, 1 a failure or regression, 2 bad usage or input, 3 could not finish."
)]
struct Cli {
    /// Print results as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run sweeps and write a report
    Run(Box<run::Args>),
    /// Give the right result for single inputs, and a subject's
    Eval(Box<eval::Args>),
    /// Print a report
    Show(show::Args),
    /// Show what changed between two reports
    Diff(diff::Args),
    /// Run into a dated folder, and compare with the last good night
    Nightly(Box<nightly::Args>),
    /// Join the shards of a run into one report
    Merge(merge::Args),
    /// List the ops, formats, subjects, modules and suites
    List,
    /// Say what was found of CUDA, and how to get what is missing
    Doctor(doctor::Args),
    #[command(hide = true)]
    Worker,
    #[command(hide = true)]
    Compile,
}

/// Runs the program with these arguments, the first of which is its name.
pub fn main(arguments: Vec<OsString>) -> Exit {
    let words = arguments.iter().skip(1).map(|word| word.to_string_lossy());
    let command_line = format!("ulpsweep {}", shell::join(words));
    let program = Cli::command();
    let arguments = eval::protect_negative_operands(&program, lists::rejoined(&program, arguments));
    let Cli { json, command } = Cli::parse_from(arguments);
    let output = Output { json };
    let result = match command {
        Command::Run(args) => args.run(output, command_line),
        Command::Eval(args) => args.run(output),
        Command::Show(args) => args.run(output),
        Command::Diff(args) => args.run(output),
        Command::Merge(args) => args.run(output, command_line),
        Command::Nightly(args) => args.run(output, command_line),
        Command::List => list::run(output),
        Command::Doctor(args) => args.run(output),
        Command::Compile => crate::backend::serve_compiles().map(|()| Exit::Clean),
        Command::Worker => crate::run::serve().map(|()| Exit::Clean),
    };
    result.unwrap_or_else(|error| {
        writeln!(io::stderr(), "error: {error}").ok();
        error.exit()
    })
}

/// Writes a view of a report to `path`, if one was given.
fn save(path: Option<&Path>, contents: impl FnOnce() -> String) -> Result<()> {
    match path {
        None => Ok(()),
        Some(path) if path.extension().is_some_and(|end| end == "parquet") => {
            Err(Error::bad_file(path, "a page cannot take the place of a Parquet file"))
        }
        Some(path) => std::fs::write(path, contents()).map_err(|cause| Error::bad_file(path, cause)),
    }
}

#[derive(Clone, Copy)]
struct Output {
    json: bool,
}

impl Output {
    /// Prints one of the two forms. A reader that has left, such as `head`, does not change the verdict.
    fn print(self, text: impl FnOnce() -> String, json: impl FnOnce() -> serde_json::Value) -> Result<()> {
        match writeln!(io::stdout(), "{}", if self.json { json().to_string() } else { text() }) {
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Error::write("standard output", cause)),
            _ => Ok(()),
        }
    }
}
