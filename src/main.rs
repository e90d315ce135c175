use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(ulpsweep::cli::main(std::env::args_os().collect()) as u8)
}
