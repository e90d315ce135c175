//! Lets `-inf`, `-1e-3` and `-0x1.8p-3` stand as operands among the options.
//!
//! clap takes such a word for a cluster of short options. So before it parses the command line, the hyphen of each
//! negative operand is replaced by a true minus sign.

use std::ffi::OsString;

use clap::{Arg, Command};

/// The Unicode minus sign, which clap does not take for the start of an option.
pub const MINUS: char = '\u{2212}';

/// Marks the negative operands of `eval` in a command line of `program`. Options and their values are left alone.
pub fn protect_negative_operands(program: &Command, mut arguments: Vec<OsString>) -> Vec<OsString> {
    let mut eval = None;
    let mut words = arguments.iter_mut().skip(1);
    while let Some(word) = words.next() {
        let text = word.to_string_lossy();
        match text.strip_prefix('-') {
            // After `--`, clap takes every word for an operand.
            Some("-") => break,
            Some(number) if eval.is_some() && is_number(number) => *word = format!("{MINUS}{number}").into(),
            Some(_) if takes_next_word(eval.unwrap_or(program), &text) => {
                words.next();
            }
            None if eval.is_none() && text == "eval" => eval = program.find_subcommand("eval"),
            None if eval.is_none() => break,
            _ => {}
        }
    }
    arguments
}

/// Whether the text after a hyphen begins with a number, even a malformed one, and so is not an option's name.
fn is_number(text: &str) -> bool {
    let first = text.split([',', ';', ' ', '*']).next().unwrap_or_default();
    let is_inf_or_nan = first.starts_with(char::is_alphabetic) && first.parse::<f64>().is_ok();
    is_inf_or_nan || first.starts_with(|start: char| start.is_ascii_digit() || start == '.')
}

/// Whether `option`, such as `--range` or `-I`, has its value in the word that follows it.
fn takes_next_word(command: &Command, option: &str) -> bool {
    let is_named = |argument: &Arg| match option.strip_prefix("--") {
        Some(name) => {
            argument.get_long() == Some(name) || argument.get_all_aliases().is_some_and(|all| all.contains(&name))
        }
        None => argument.get_short().is_some_and(|letter| option == format!("-{letter}")),
    };
    command.get_arguments().any(|argument| is_named(argument) && argument.get_action().takes_values())
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::Cli;

    fn protected(line: &str) -> String {
        let words = protect_negative_operands(&Cli::command(), line.split(' ').map(OsString::from).collect());
        words.join(" ".as_ref()).into_string().unwrap()
    }

    #[test]
    fn no_option_and_no_value_of_one_becomes_an_operand() {
        let program = Cli::command();
        for argument in program.find_subcommand("eval").unwrap().get_arguments() {
            let long = argument.get_long().map(|name| format!("--{name}"));
            let short = argument.get_short().map(|letter| format!("-{letter}"));
            let value = if argument.get_action().takes_values() { " -1" } else { "" };
            for option in long.into_iter().chain(short) {
                let start = format!("ulpsweep --json eval {option}{value}");
                assert_eq!(protected(&format!("{start} -2")), format!("{start} {MINUS}2"));
            }
        }
    }

    #[test]
    fn a_value_that_looks_like_an_option_takes_no_value_itself() {
        assert_eq!(protected("ulpsweep eval --flag -I -nan"), format!("ulpsweep eval --flag -I {MINUS}nan"));
    }

    #[test]
    fn other_commands_are_left_alone() {
        assert_eq!(protected("ulpsweep show eval -1"), "ulpsweep show eval -1");
    }
}
