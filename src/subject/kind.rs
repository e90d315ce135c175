//! What a kind of subject must say of itself. Only [`Kind::usage`] and [`Kind::open`] have no default.

use super::blocks::{BlockFunction, BlockSubject};
use super::{OptionGroup, Options, Subject};
use crate::backend::{Backend, DeviceCode, Needs};
use crate::float::Format;
use crate::gpu_judge::{Residence, Resident, ResidentProduct};
use crate::reference::{ComputeType, Function, ShapedFunction};
use crate::sweep::Source;
use crate::sweep::shaped::ShapedSubject;
use crate::{Error, Result};

pub trait Kind: Sync {
    fn usage(&self) -> Usage;

    /// Compiles, loads or maps the subject.
    fn open(&self, opening: Opening) -> Result<Box<dyn Source>>;

    /// Refuses an argument that has the wrong form. It must not look at any file.
    fn check(&self, _argument: &str) -> Result<()> {
        Ok(())
    }

    /// The start of the argument, if that is the path of a file.
    fn file<'a>(&self, _argument: &'a str) -> Option<&'a str> {
        None
    }

    /// The options that mean something to it. One that no subject reads is refused.
    fn reads(&self, _argument: &str) -> &'static [OptionGroup] {
        &[]
    }

    fn needs(&self) -> Needs {
        Needs::NOTHING
    }

    /// Whether one subject can serve several formats, as an overloaded function does and raw bits do not.
    fn is_generic(&self) -> bool {
        true
    }

    /// Whether it takes a signature that is not [simple](crate::reference::Signature::is_simple).
    fn takes_any_signature(&self) -> bool {
        false
    }

    /// The user's own code is taken to be whatever the user says.
    fn implements(&self, _function: Function) -> bool {
        true
    }

    /// A key that stands for the user's libraries that it loads, if it may load any. Subjects whose keys differ are
    /// kept apart, since one's libraries could take the place of the other's.
    fn linkage(&self, _argument: &str, _options: &Options) -> Option<String> {
        None
    }

    /// Where it leaves its results with these options.
    fn residence(&self, _options: &Options) -> Residence {
        Residence::Host
    }

    /// Opens a subject whose residence is [`Residence::Gpu`].
    fn open_resident(&self, opening: Opening) -> Result<Box<dyn Resident>> {
        Err(Error::Usage(format!("{} has no results on the GPU", opening.name())))
    }

    /// What the report should say of how it computes this function, if anything.
    fn note(&self, _opening: Opening) -> Result<Option<String>> {
        Ok(None)
    }

    /// Whether it can be a [`BlockSubject`].
    fn takes_blocks(&self) -> bool {
        false
    }

    /// Opens a subject that has [`Kind::takes_blocks`].
    fn open_blocks(&self, opening: Opening<&BlockFunction>) -> Result<Box<dyn BlockSubject>> {
        Err(Error::Usage(format!("{} takes no blocks", opening.name())))
    }

    /// Whether it can be a [`ShapedSubject`] of any function.
    fn takes_shapes(&self, _argument: &str) -> bool {
        false
    }

    /// The plain matrix products that it can be a [`ShapedSubject`] of, if it is built in.
    fn matrix_instructions(&self) -> &'static [MatrixInstruction] {
        &[]
    }

    /// Opens a subject that has [`Kind::takes_shapes`] or [`Kind::matrix_instructions`].
    fn open_shaped(&self, opening: Opening<&ShapedFunction>) -> Result<OpenedShaped> {
        Err(Error::Usage(format!("{} takes no whole arrays", opening.name())))
    }

    /// As [`Kind::build`], for a shaped function.
    fn build_shaped(&self, _opening: Opening<&ShapedFunction>) -> Result<Option<DeviceCode>> {
        Ok(None)
    }

    /// What it compiles for a GPU, if anything.
    fn build(&self, _opening: Opening) -> Result<Option<DeviceCode>> {
        Ok(None)
    }
}

pub enum OpenedShaped {
    OnHost(Box<dyn ShapedSubject>),
    /// It can also leave its results on the GPU.
    OnGpu(Box<dyn ResidentProduct>),
}

impl OpenedShaped {
    pub fn subject(&self) -> &dyn ShapedSubject {
        match self {
            Self::OnHost(subject) => &**subject,
            Self::OnGpu(subject) => &**subject,
        }
    }

    pub fn resident(&self) -> Option<&dyn ResidentProduct> {
        if let Self::OnGpu(subject) = self { Some(&**subject) } else { None }
    }
}

/// A product that a device has an instruction for.
pub struct MatrixInstruction {
    pub format: Format,
    pub to: Format,
    /// It is `None` if the usual compute type covers the instruction.
    pub compute_type: Option<ComputeType>,
    /// What the device's assembly language calls the format.
    pub type_name: &'static str,
}

/// How a kind appears on the command line.
#[derive(Clone, Copy, PartialEq)]
pub struct Usage {
    pub name: &'static str,
    /// What `--help` calls the argument. A kind that has none is a built-in subject, which `--on` names.
    pub argument: Option<&'static str>,
    pub about: &'static str,
}

/// One subject that is about to be opened for one function.
#[derive(Clone, Copy)]
pub struct Opening<'a, F = Function> {
    pub subject: &'a Subject,
    pub argument: &'a str,
    pub function: F,
    pub options: &'a Options,
    pub backend: &'static Backend,
}

impl<F: std::fmt::Display> Opening<'_, F> {
    /// What to call it in an error.
    pub fn name(&self) -> String {
        format!("{} for {}", self.subject.name(), self.function)
    }
}
