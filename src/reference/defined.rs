//! Ops that the user defines by a formula.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock, PoisonError};

use super::formula::Formula;
use super::{Evaluator, Op, Truth};
use crate::Result;
use crate::float::{FORMATS, Format};

/// A formula, and the values of it that have been worked out so far.
pub struct Definition {
    text: String,
    formula: Formula,
    /// There is one cache for each row of [`FORMATS`].
    caches: [ValueCache; FORMATS.len()],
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
        let formula = Formula::parse(text)?;
        let definition = Box::leak(Box::new(Definition { text: text.into(), formula, caches: Default::default() }));
        let op = Box::leak(Box::new(Self::new(name.to_owned().leak(), Evaluator::Defined(definition))));
        defined.insert(key, op);
        Ok(op)
    }
}

impl Definition {
    /// The formula as the user wrote it.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The formula's value at a bit pattern of `format`, which has at most 16 bits.
    pub(super) fn truth(&self, format: Format, bits: u64) -> Truth {
        let row = FORMATS.iter().take_while(|&&other| other != format).count();
        let Some(value) = *self.caches[row].slot(bits as usize).get_or_init(|| self.evaluate(format, bits)) else {
            return Truth::UNKNOWN;
        };
        // The greater of -0 and +0 may be either, and a formula has no way to say so.
        let either_zero = value == 0.0 && bits == format.sign_bit();
        Truth { either_zero, ..Truth::exact(value) }
    }

    /// A value that is decided under plain rounding is decided under saturation too, so one cache serves both.
    fn evaluate(&self, format: Format, bits: u64) -> Option<f64> {
        // In e4m3 both overflows round to one NaN. Keeping the sign stops an interval that reaches from one overflow
        // to the other from looking decided.
        let sign = |value: f64| if value < 0.0 { format.sign_bit() } else { 0 };
        self.formula.evaluate(format.decode(bits), |value| format.round(value) | sign(value))
    }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::{F16, HALVES};

    impl<T, const N: usize> LazyArray<T, N> {
        fn allocated(&self) -> impl Iterator<Item = &T> {
            self.0.get().into_iter().flat_map(|elements| elements.iter())
        }
    }

    fn definition(text: &str) -> &'static Definition {
        let Evaluator::Defined(definition) = Op::defined(Op::UNNAMED, text).unwrap().reference else { panic!() };
        definition
    }

    #[test]
    fn the_same_name_and_text_give_the_same_op() {
        let op = Op::defined("twice", "2 * x").unwrap();
        assert!(std::ptr::eq(op, Op::defined("twice", "2 * x").unwrap()));
        assert_eq!(Op::defined("double", "2 * x").unwrap().name, "double");
        assert!(!std::ptr::eq(op, Op::defined("twice", "x + x").unwrap()));
    }

    #[test]
    fn a_few_inputs_allocate_one_page() {
        let definition = definition("x + 17");
        for bits in 0x3c00..0x3c08 {
            definition.truth(F16, bits);
        }
        let branches = definition.caches.iter().flat_map(|cache| cache.0.allocated());
        let slots = branches.flat_map(LazyArray::allocated).flat_map(LazyArray::allocated);
        assert_eq!(slots.count(), PAGE_SLOTS);
    }

    #[test]
    fn each_pattern_of_each_format_has_its_own_slot() {
        let identity = definition("x");
        for format in HALVES {
            for bits in (0..format.patterns()).filter(|&bits| !format.is_nan(bits)) {
                assert_eq!(format.round(identity.truth(format, bits).value), bits);
            }
        }
    }
}
