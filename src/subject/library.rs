//! `--lib`: a C function on raw bits, from a shared library. `docs/subjects.md` has the signatures.

use std::mem::transmute;
use std::path::Path;

use super::{Kind, OpenedShaped, Opening, OptionGroup, Options, Usage};
use crate::backend::host::SharedLibrary;
use crate::float::Bits;
use crate::reference::{Function, ShapedFunction};
use crate::sweep::Source;
use crate::sweep::arrays::{Arguments, Layout, Native};
use crate::sweep::shaped::{Shape, ShapedSubject};
use crate::{Error, Result};

const MOST_SHAPED_ARRAYS: usize = 6;

pub struct Library;

/// `FILE:SYMBOL` or `FILE:SYMBOL:batch`.
struct Argument<'a> {
    file: &'a str,
    symbol: &'a str,
    batch: bool,
}

impl<'a> Argument<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        // A function may itself be named `batch`.
        let without_batch = text.strip_suffix(":batch").filter(|rest| rest.contains(':'));
        let usage = || Error::Usage(format!("`{text}` is not FILE:SYMBOL or FILE:SYMBOL:batch"));
        let (file, symbol) = without_batch.unwrap_or(text).rsplit_once(':').ok_or_else(usage)?;
        Ok(Self { file, symbol, batch: without_batch.is_some() })
    }
}

impl Kind for Library {
    fn usage(&self) -> Usage {
        let about = "A C function on raw bits; add :batch if it takes arrays";
        Usage { name: "lib", argument: Some("FILE:SYMBOL"), about }
    }

    fn check(&self, argument: &str) -> Result<()> {
        Argument::parse(argument).map(drop)
    }

    fn file<'a>(&self, argument: &'a str) -> Option<&'a str> {
        Some(Argument::parse(argument).ok()?.file)
    }

    fn reads(&self, argument: &str) -> &'static [OptionGroup] {
        if Argument::parse(argument).is_ok_and(|argument| argument.batch) { &[OptionGroup::Layouts] } else { &[] }
    }

    fn is_generic(&self) -> bool {
        false
    }

    fn linkage(&self, argument: &str, _: &Options) -> Option<String> {
        self.file(argument).map(|file| format!("file {file}"))
    }

    fn open(&self, Opening { subject, argument, function, options, backend }: Opening) -> Result<Box<dyn Source>> {
        let Argument { file, symbol, batch } = Argument::parse(argument)?;
        let layouts = batch.then(|| Layout::for_pointers(options.layouts.as_deref(), "a batch function", &[]));
        let layouts = layouts.transpose()?;
        if layouts.iter().flatten().any(Layout::is_huge) {
            return Err(Error::Usage("the layout `huge` is for launchers and Python subjects".into()));
        }
        let library = backend.host.open_library(Path::new(file), subject.linkage(options).as_deref())?;
        let code_hash = library.hash();
        Ok(Entry { address: library.symbol(symbol)?, library, batch, function, code_hash, layouts }.into_source())
    }

    fn takes_shapes(&self, argument: &str) -> bool {
        Argument::parse(argument).is_ok_and(|argument| argument.batch)
    }

    fn open_shaped(&self, opening: Opening<&ShapedFunction>) -> Result<OpenedShaped> {
        let Opening { subject, argument, function, options, backend } = opening;
        let Argument { file, symbol, .. } = Argument::parse(argument)?;
        if function.signature.arrays().len() > MOST_SHAPED_ARRAYS {
            return Err(Error::Usage(format!("a library's function takes at most {MOST_SHAPED_ARRAYS} arrays")));
        }
        let library = backend.host.open_library(Path::new(file), subject.linkage(options).as_deref())?;
        Ok(OpenedShaped::OnHost(Box::new(ShapedEntry { address: library.symbol(symbol)?, library })))
    }
}

/// A function of a loaded library that takes a pointer to each array, and then the counts of the call's shape.
struct ShapedEntry {
    library: SharedLibrary,
    address: usize,
}

impl ShapedSubject for ShapedEntry {
    fn call(&self, arguments: &mut Arguments, shape: &Shape) -> Result<()> {
        let addresses = arguments.arrays.iter_mut().map(|array| array.pointer().expose_provenance());
        let words: Vec<usize> = addresses.chain(shape.counts.iter().copied()).collect();
        macro_rules! call {
            ($([$($word:ident)+])+) => {
                match words[..] {
                    $([$($word),+] => transmute::<usize, extern "C" fn($($word: usize),+)>(self.address)($($word),+),)+
                    _ => unreachable!("the number of arrays has been checked"),
                }
            };
        }
        // SAFETY: each array has its shape, and a pointer is passed as a `size_t` is. The user named this function as one
        // with the documented signature. If it has another, it harms only this worker process, whose crash becomes an
        // error row.
        self.library.enter(|| unsafe {
            call!([a b c] [a b c d] [a b c d e] [a b c d e f] [a b c d e f g] [a b c d e f g h] [a b c d e f g h i])
        });
        Ok(())
    }

    fn code_hash(&self) -> String {
        self.library.hash()
    }
}

/// A function in a loaded library.
struct Entry {
    library: SharedLibrary,
    address: usize,
    /// Whether it takes arrays and a length, and not one input.
    batch: bool,
    function: Function,
    code_hash: String,
    /// These are for a function whose loop is the user's own.
    layouts: Option<Vec<Layout>>,
}

impl Entry {
    fn into_source(self) -> Box<dyn Source> {
        match self.function.to.storage_bits() {
            8 => self.source_giving::<u8>(),
            16 => self.source_giving::<u16>(),
            _ => self.source_giving::<u32>(),
        }
    }

    fn source_giving<O: Bits>(self) -> Box<dyn Source> {
        match self.function.format.storage_bits() {
            8 => self.source_of::<u8, O>(),
            16 => self.source_of::<u16, O>(),
            32 => self.source_of::<u32, O>(),
            _ => self.source_of::<u64, O>(),
        }
    }

    fn source_of<I: Bits, O: Bits>(mut self) -> Box<dyn Source> {
        let layouts = self.layouts.take();
        Native::new(self.function, self.code_hash.clone(), move |own| self.call::<I, O>(own)).into_source(layouts)
    }

    fn call<I: Bits, O: Bits>(&self, Arguments { arrays, length }: &mut Arguments) {
        let arity = self.function.op.arity() as usize;
        let len = *length;
        let [a, b, c] = [0, 1, 2].map(|place| arrays[place.min(arity - 1)].pointer().cast::<I>().cast_const());
        let results = arrays[arity].pointer().cast::<O>();
        macro_rules! call {
            ($($operand:ident: $type:ty),+) => {
                if self.batch {
                    let function = transmute::<usize, extern "C" fn($(*const $type,)+ *mut O, usize)>(self.address);
                    function($($operand,)+ results, len)
                } else {
                    let function = transmute::<usize, extern "C" fn($($type),+) -> O>(self.address);
                    (0..len).for_each(|i| *results.add(i) = function($(*$operand.add(i)),+))
                }
            };
        }
        // SAFETY: all the arrays have one length, and the user named this function as one with the documented
        // signature. If it has another, it harms only this worker process, whose crash becomes an error row.
        self.library.enter(|| unsafe {
            match arity {
                1 => call!(a: I),
                2 => call!(a: I, b: I),
                _ => call!(a: I, b: I, c: I),
            }
        });
    }
}
