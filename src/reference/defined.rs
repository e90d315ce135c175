//! Ops that a formula defines: the user's own, and some rows of the catalogue.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock, PoisonError};

use super::formula::{Formula, Goal};
use super::{Evaluator, Function, Op, OperandBits, Truth};
use crate::Result;
use crate::float::{F32, FORMATS, Format};

/// The text of a formula, and what has been worked out of it so far.
pub struct Definition {
    text: &'static str,
    arity: u32,
    /// Whether it is the user's own, and no row of the catalogue.
    is_users: bool,
    /// There is one for each row of [`FORMATS`] as the operands' format, and each as the result's.
    prepared: [[OnceLock<Box<Prepared>>; FORMATS.len()]; FORMATS.len()],
}

/// A formula on one pair of formats.
struct Prepared {
    formula: Formula,
    chooses_between_zeros: bool,
    cache: ValueCache,
}

/// What makes two defined ops the same op.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct DefinitionKey {
    name: String,
    text: String,
}

impl Op {
    /// The op that a formula defines. Like the catalogue's ops it lives as long as the process, so the same name and
    /// text always give the same op, and asking again costs no memory.
    pub fn defined(name: &str, text: &str) -> Result<&'static Self> {
        static DEFINED: Mutex<BTreeMap<DefinitionKey, &'static Op>> = Mutex::new(BTreeMap::new());

        let key = DefinitionKey { name: name.into(), text: text.into() };
        // A panic cannot leave the map half changed, so a poisoned lock is as good as any.
        let mut defined = DEFINED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(op) = defined.get(&key) {
            return Ok(op);
        }
        Formula::parse(text, F32)?;
        let definition = Box::leak(Box::new(Definition { is_users: true, ..Definition::new(text.to_owned().leak()) }));
        let op = Box::leak(Box::new(Self::new(name.to_owned().leak(), Evaluator::Defined(definition))));
        defined.insert(key, op);
        Ok(op)
    }

    /// Its definition, if it is a formula.
    #[inline(always)]
    pub fn formula(&self) -> Option<&'static Definition> {
        match self.reference {
            Evaluator::Defined(definition) => Some(definition),
            _ => None,
        }
    }
}

impl Definition {
    /// `text` must parse.
    pub(super) const fn new(text: &'static str) -> Self {
        Self { text, arity: arity_of(text), is_users: false, prepared: [const { [const { OnceLock::new() }; _] }; _] }
    }

    /// The formula as it was written.
    pub fn text(&self) -> &'static str {
        self.text
    }

    #[inline(always)]
    pub fn arity(&self) -> u32 {
        self.arity
    }

    fn prepared(&self, Function { format, to, .. }: Function) -> &Prepared {
        let row = |format: Format| FORMATS.iter().take_while(|&&other| other != format).count();
        self.prepared[row(format)][row(to)].get_or_init(|| {
            let formula = Formula::parse(self.text, format).expect("a definition's text parses");
            let chooses_between_zeros = self.is_users && self.arity == 1 || formula.chooses_between_zeros();
            Box::new(Prepared { formula, chooses_between_zeros, cache: ValueCache::default() })
        })
    }

    /// What is known of the formula's value.
    pub(super) fn truth(&self, function: Function, operands: OperandBits) -> Truth {
        let format = function.format;
        let Prepared { formula, chooses_between_zeros, cache } = self.prepared(function);
        let goal = Goal { format: function.to, zero_has_sign: true };
        let evaluate = || formula.evaluate(operands.map(|bits| format.decode(bits)), goal);
        let is_cached = self.arity == 1 && format.is_small();
        let value = if is_cached { *cache.slot(operands[0] as usize).get_or_init(evaluate) } else { evaluate() };
        let Some(value) = value else { return Truth::UNKNOWN };
        // The greater of -0 and +0 may be either, and a formula has no way to say so.
        let either_zero = value == 0.0 && *chooses_between_zeros && function.may_take_either_zero(&operands);
        Truth { either_zero, ..Truth::exact(value) }
    }
}

/// How many operands a formula takes, which the last of `a`, `b` and `c` that it names decides.
const fn arity_of(text: &str) -> u32 {
    const fn is_in_name(bytes: &[u8], at: usize) -> bool {
        at < bytes.len() && (bytes[at].is_ascii_alphanumeric() || bytes[at] == b'_')
    }
    let bytes = text.as_bytes();
    let mut arity = 1;
    let mut at = 0;
    while at < bytes.len() {
        let stands_alone = !is_in_name(bytes, at.wrapping_sub(1)) && !is_in_name(bytes, at + 1);
        match bytes[at] {
            b'b' if stands_alone => arity = 2,
            b'c' if stands_alone => return 3,
            _ => {}
        }
        at += 1;
    }
    arity
}

/// A formula's value at one input, once it is worked out. It holds `None` if the value cannot be decided.
type Slot = OnceLock<Option<f64>>;

const PAGE_SLOTS: usize = 64;
const BRANCHES: usize = 32;
const _: () = assert!(BRANCHES * BRANCHES * PAGE_SLOTS == 1 << 16);

/// A slot for each 16-bit pattern, in a tree of three levels that is allocated as it is used.
///
/// It is never freed, so a sweep must pay only for its own inputs: a few neighbours cost 2.5 KB, and all cost 1.5 MB.
#[derive(Default)]
struct ValueCache(LazyArray<LazyArray<LazyArray<Slot, PAGE_SLOTS>, BRANCHES>, BRANCHES>);

impl ValueCache {
    fn slot(&self, bits: usize) -> &Slot {
        let page = bits / PAGE_SLOTS;
        self.0.get(page / BRANCHES).get(page % BRANCHES).get(bits % PAGE_SLOTS)
    }
}

/// An array that is allocated when an element is first asked for.
#[derive(Default)]
struct LazyArray<T, const N: usize>(OnceLock<Box<[T; N]>>);

impl<T: Default, const N: usize> LazyArray<T, N> {
    fn get(&self, index: usize) -> &T {
        &self.0.get_or_init(|| Box::new(std::array::from_fn(|_| T::default())))[index]
    }
}
