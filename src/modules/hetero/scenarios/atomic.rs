//! `atomic`, `atomic_ref` and `atomic_flag`.

use super::construct;
use crate::modules::hetero::script::Verb::{self, *};
use crate::modules::hetero::script::{KnownFault, Round, Scenario, call, round};
use crate::modules::hetero::tickets::contest;

#[derive(Clone, Copy, PartialEq)]
enum ElementKind {
    Signed,
    Unsigned,
    Float,
    Struct,
}

#[derive(Clone, Copy)]
struct Element {
    format: &'static str,
    cpp: &'static str,
    width: u32,
    kind: ElementKind,
}

const fn element(format: &'static str, cpp: &'static str, width: u32, kind: ElementKind) -> Element {
    Element { format, cpp, width, kind }
}

const ELEMENTS: [Element; 11] = [
    element("i8", "i8", 8, ElementKind::Signed),
    element("u8", "u8", 8, ElementKind::Unsigned),
    element("i16", "i16", 16, ElementKind::Signed),
    element("u16", "u16", 16, ElementKind::Unsigned),
    element("i32", "i32", 32, ElementKind::Signed),
    element("u32", "u32", 32, ElementKind::Unsigned),
    element("i64", "i64", 64, ElementKind::Signed),
    element("u64", "u64", 64, ElementKind::Unsigned),
    element("f32", "float", 32, ElementKind::Float),
    element("f64", "double", 64, ElementKind::Float),
    element("large", "Large", 64, ElementKind::Struct),
];

impl Element {
    /// The bits of a whole number, which wraps if it is out of range.
    fn bits(self, number: i128) -> u64 {
        match (self.kind, self.width) {
            (ElementKind::Float, 32) => (number as f32).to_bits().into(),
            (ElementKind::Float, _) => (number as f64).to_bits(),
            _ => number as u64 & u64::MAX >> (64 - self.width),
        }
    }

    /// Low, middle and high values that fill its bytes. The first and last lie on either side of the sign bit,
    /// so that a comparison of the wrong signedness shows. Floats' sums are exact.
    fn samples(self) -> [i128; 3] {
        let digits = if self.kind == ElementKind::Float { self.width * 3 / 4 } else { self.width };
        let [low, middle, high] = [0x1234_5678_9abc_def1_u64, 0x2b3c_4d5e_6f70_8193, 0x6d5c_4b3a_2918_0765]
            .map(|pattern| i128::from(pattern >> (64 - digits)));
        match self.kind {
            ElementKind::Signed | ElementKind::Float => [-low, middle, high],
            ElementKind::Unsigned | ElementKind::Struct => [low, middle, high + (1 << (self.width - 2))],
        }
    }
}

/// Follows the value that an atomic must hold.
struct ExpectedCell {
    element: Element,
    value: i128,
    rounds: Vec<Round>,
}

impl ExpectedCell {
    fn new(element: Element, value: i128) -> Self {
        let first = construct(element.bits(value)).then(Load, element.bits(value));
        Self { element, value, rounds: vec![first.then(IsLockFree, (element.kind != ElementKind::Struct).into())] }
    }

    fn step<const N: usize>(&mut self, verb: Verb, arguments: [i128; N], answer: u64, value: i128) {
        let step = call(verb, arguments.map(|number| self.element.bits(number))).gives(answer);
        self.rounds.push(round([step]).then(Load, self.element.bits(value)));
        self.value = value;
    }

    fn fetch(&mut self, verb: Verb, operand: i128, combine: fn(i128, i128) -> i128) {
        self.step(verb, [operand], self.element.bits(self.value), combine(self.value, operand));
    }

    fn compare_exchange(&mut self, verb: Verb, expected: i128, desired: i128) {
        match expected == self.value {
            true => self.step(verb, [expected, desired], 1, desired),
            false => self.step(verb, [expected, desired], self.element.bits(self.value), self.value),
        }
    }
}

fn steps(element: Element) -> Vec<Round> {
    let [low, middle, high] = element.samples();
    let mut cell = ExpectedCell::new(element, high);
    cell.step(Store, [low], 0, low);
    cell.fetch(Exchange, middle, |_, new| new);
    cell.compare_exchange(CompareExchangeStrong, low, high);
    cell.compare_exchange(CompareExchangeStrong, middle, low);
    cell.compare_exchange(CompareExchangeWeak, high, middle);
    cell.compare_exchange(CompareExchangeWeak, low, high);
    if element.kind != ElementKind::Struct {
        cell.fetch(FetchMin, low, i128::min);
        cell.fetch(FetchMax, high, i128::max);
        cell.fetch(FetchSub, middle, |old, operand| old - operand);
        cell.fetch(FetchAdd, low, |old, operand| old + operand);
    }
    if matches!(element.kind, ElementKind::Signed | ElementKind::Unsigned) {
        cell.fetch(FetchOr, low, |old, operand| old | operand);
        cell.fetch(FetchXor, middle, |old, operand| old ^ operand);
        cell.fetch(FetchAnd, high, |old, operand| old & operand);
    }
    cell.rounds
}

/// An addition passes the greatest value, and later steps must see only the wrapped one.
fn wraps(element: Element) -> Vec<Round> {
    let least = if element.kind == ElementKind::Signed { -1 << (element.width - 1) } else { 0 };
    let greatest = least + (1 << element.width) - 1;
    let mut cell = ExpectedCell::new(element, greatest);
    cell.step(FetchAdd, [1], element.bits(greatest), least);
    cell.fetch(FetchMax, RIVAL, i128::max);
    cell.rounds
}

/// What a wrapped sum is compared with. It is greater than the least value of every type.
const RIVAL: i128 = 5;

/// It is in `cuda/std/__atomic/types/small.h`, which both sides use.
const UNWRAPPED: &str = "libcu++ 3.0 to 3.5 keeps an 8 or 16-bit atomic in 32 bits, where fetch_add does not wrap, \
    and fetch_max then compares all 32";

/// Waiters sleep through a notification that changes nothing, and wake at a change; then back again.
fn waits(first: u64, second: u64) -> Vec<Round> {
    let change = |old, new, message| {
        let waiters = call(Wait, [old]).by(2).gives(message).blocks();
        round([waiters, call(Notify, [old]), call(Notify, [new]).sends(message)]).then(Load, new)
    };
    vec![construct(first), change(first, second, 0x100), change(second, first, 0x200)]
}

fn contends(_: Element) -> Vec<Round> {
    vec![construct(0), contest()]
}

fn flag() -> [Scenario; 3] {
    let flag = |name, rounds| Scenario::new("atomic_flag", name, "flag.h", "Flag", rounds);
    let step = |verb, answer, state| round([call(verb, []).gives(answer)]).then(Load, state);
    let steps = vec![
        construct(0).then(Load, 0),
        step(TestAndSet, 0, 1),
        step(TestAndSet, 1, 1),
        step(Clear, 0, 0),
        step(TestAndSet, 0, 1),
    ];
    [flag("steps", steps), flag("waits", waits(0, 1)), flag("contends", vec![construct(0), contest().then(Load, 0)])]
}

pub fn all() -> Vec<Scenario> {
    let mut scenarios = Vec::new();
    let mut add = |op, template, name, formats: &str, script: fn(Element) -> Vec<Round>| {
        for element in ELEMENTS.into_iter().filter(|element| formats.split(' ').any(|name| name == element.format)) {
            let mut rounds = script(element);
            if let Some(last) = rounds.last_mut().filter(|_| template == "AtomicRef") {
                last.checks.push(call(ChangedNeighbours, []));
            }
            let scenario = Scenario::new(op, name, "atomic.h", &format!("{template}<{}>", element.cpp), rounds);
            scenarios.push(Scenario { format: element.format, ..scenario });
        }
    };
    let waits = |element: Element| {
        let [low, _, high] = element.samples().map(|number| element.bits(number));
        waits(low, high)
    };
    add("atomic", "Atomic", "steps", "i8 u8 i16 u16 i32 u32 i64 u64 f32 f64 large", steps);
    add("atomic", "Atomic", "waits", "i8 u64 large", waits);
    add("atomic", "Atomic", "contends", "u32 f64 large", contends);
    add("atomic_ref", "AtomicRef", "steps", "i8 u16 i32 u64 f32 f64", steps);
    add("atomic_ref", "AtomicRef", "waits", "f32", waits);
    add("atomic_ref", "AtomicRef", "contends", "u16 u64", contends);
    add("atomic_wrap", "Atomic", "steps", "i8 u8 i16 u16 i32 u32", wraps);
    for scenario in &mut scenarios {
        // The maximum loses to the sum that did not wrap, which then reads as the least value.
        let least = match (scenario.op, scenario.format) {
            ("atomic_wrap", "u8" | "u16") => 0,
            ("atomic_wrap", "i8") => 0x80,
            ("atomic_wrap", "i16") => 0x8000,
            _ => continue,
        };
        scenario.known_fault = Some(KnownFault { reason: UNWRAPPED, got: least, want: RIVAL as u64 });
    }
    scenarios.extend(flag());
    scenarios
}
