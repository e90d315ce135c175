//! The options that name a subject of the user's own, such as `--cuda`. There is one for each kind that takes an argument.

use std::collections::BTreeMap;

use clap::{Arg, ArgMatches, Command};
use serde::{Deserialize, Serialize};

use crate::subject::{KINDS, Usage};

/// The argument of each option that was given, by the option's key in a suite.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OwnSubjects(BTreeMap<String, String>);

fn usages() -> impl Iterator<Item = Usage> {
    KINDS.iter().map(|kind| kind.usage()).filter(|usage| usage.argument.is_some())
}

fn key(usage: Usage) -> String {
    usage.name.replace('-', "_")
}

impl OwnSubjects {
    pub fn keys() -> impl Iterator<Item = String> {
        usages().map(key)
    }

    /// The name of each kind that was given, and its argument.
    pub fn given(&self) -> impl Iterator<Item = (&'static str, &str)> {
        usages().filter_map(|usage| Some((usage.name, &**self.0.get(&key(usage))?)))
    }
}

impl clap::Args for OwnSubjects {
    fn augment_args(command: Command) -> Command {
        let option = |usage: Usage| {
            let option = Arg::new(usage.name).long(usage.name).value_name(usage.argument).help(usage.about);
            // An expression may begin with a minus sign.
            option.allow_hyphen_values(true).help_heading("Subject")
        };
        command.args(usages().map(option))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for OwnSubjects {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = usages().filter_map(|usage| Some((key(usage), matches.get_one::<String>(usage.name)?.clone())));
        Ok(Self(given.collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}
