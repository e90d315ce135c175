//! Reads the options that take one of a few words, in any case and with spaces around it.

use std::ffi::OsStr;
use std::marker::PhantomData;

use clap::ValueEnum;
use clap::builder::{EnumValueParser, PossibleValue, TypedValueParser};
use serde::de::IntoDeserializer;
use serde::de::value::StringDeserializer;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_with::{DeserializeAs, SerializeAs};

use crate::names::tidy;

/// The parser for the command line.
#[derive(Clone)]
pub struct Choice<T>(PhantomData<T>);

pub fn choice<T>() -> Choice<T> {
    Choice(PhantomData)
}

impl<T: ValueEnum + Send + Sync + 'static> TypedValueParser for Choice<T> {
    type Value = T;

    fn parse_ref(&self, command: &clap::Command, option: Option<&clap::Arg>, typed: &OsStr) -> Result<T, clap::Error> {
        EnumValueParser::new().parse_ref(command, option, tidy(&typed.to_string_lossy()).as_ref())
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(T::value_variants().iter().filter_map(T::to_possible_value)))
    }
}

/// The adapter for a suite file.
pub struct AnyCase;

impl<'de, T: Deserialize<'de>> DeserializeAs<'de, T> for AnyCase {
    fn deserialize_as<D: Deserializer<'de>>(typed: D) -> Result<T, D::Error> {
        let word: StringDeserializer<D::Error> = tidy(&String::deserialize(typed)?).into_deserializer();
        T::deserialize(word)
    }
}

impl<T: Serialize> SerializeAs<T> for AnyCase {
    fn serialize_as<S: Serializer>(value: &T, serializer: S) -> Result<S::Ok, S::Error> {
        value.serialize(serializer)
    }
}
