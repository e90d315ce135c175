//! Lets a list be typed with spaces after its commas and no quotes, as in `--op exp, log`.

use std::ffi::OsString;

use clap::Command;

/// The options that take a list and split it themselves.
const UNDELIMITED: [&str; 4] = ["layouts", "lengths", "sizes", "range"];

/// Joins each word that ends in a comma to the next, where it is the value of an option that takes a list.
pub fn rejoined(program: &Command, arguments: Vec<OsString>) -> Vec<OsString> {
    let options = program.get_subcommands().flat_map(Command::get_arguments);
    let delimited =
        options.filter(|option| option.get_value_delimiter().is_some()).filter_map(|option| option.get_long());
    let lists: Vec<String> = delimited.chain(UNDELIMITED).map(|name| format!("--{name}")).collect();
    let is_list = |word: &OsString| lists.iter().any(|name| word.to_string_lossy().split('=').next() == Some(name));

    let mut joined: Vec<OsString> = Vec::new();
    for word in arguments {
        let continues = match &joined[..] {
            [.., option, last] => last.as_encoded_bytes().ends_with(b",") && (is_list(option) || is_list(last)),
            _ => false,
        };
        match joined.last_mut() {
            Some(last) if continues && !word.as_encoded_bytes().starts_with(b"-") => last.push(word),
            _ => joined.push(word),
        }
    }
    joined
}
