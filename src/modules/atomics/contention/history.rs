//! Judges the record of one case: the values that its steps returned, and those that its cells ended with.

use super::model::{AtomicOp, TypedOp};

/// What each step of the user's atomic records if it returns nothing. No cell of 32 bits or fewer can hold it.
pub const NO_OLD_VALUE: u64 = 1 << 32;

/// What one case left behind. Cell i took the steps from `i * steps` on.
pub struct History<'a> {
    pub typed_op: TypedOp,
    /// The number of steps that each cell took.
    pub steps: usize,
    pub operands: &'a [u64],
    pub returned: &'a [u64],
    /// Every cell's final value, and then those of the spare cells, which no step should touch.
    pub cells: Vec<u64>,
    /// Whether a strong compare-and-swap failed for no reason, or either kind never succeeded.
    pub broken: bool,
}

/// One check: how many things are wrong, and what.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Finding {
    pub wrong: u64,
    pub what: String,
}

/// How many findings [`History::judge`] gives.
pub fn checks(op: AtomicOp) -> usize {
    3 + usize::from(op.is_cas())
}

/// What a cell holds before a case that uses the first `used` cells.
pub fn initial(typed_op: TypedOp, cell: usize, used: usize) -> u64 {
    if cell < used { typed_op.initial(cell) } else { typed_op.of.token(2 * cell + 1) }
}

/// A finding that counts the examples, and quotes the first.
fn count(what: &str, mut examples: impl Iterator<Item = String>) -> Finding {
    let Some(first) = examples.next() else { return Finding::default() };
    Finding { wrong: 1 + examples.count() as u64, what: format!("{what} (first: {first})") }
}

impl History<'_> {
    pub fn judge(&self) -> Vec<Finding> {
        let typed_op = self.typed_op;
        let used = self.returned.len() / self.steps;
        let part = |cell: usize| cell * self.steps..(cell + 1) * self.steps;
        let wrong_end = |cell: usize| {
            let operands = &self.operands[part(cell)];
            let got = self.cells[cell];
            if typed_op.op.overwrites() {
                return (!operands.contains(&got)).then(|| format!("cell {cell} holds {got:#x}, which no step wrote"));
            }
            let want = operands.iter().fold(typed_op.initial(cell), |value, &operand| typed_op.apply(value, operand));
            (got != want).then(|| format!("cell {cell} holds {got:#x}, not {want:#x}"))
        };
        let returns_nothing = typed_op.of.bytes() == 2 && self.returned.iter().all(|&old| old == NO_OLD_VALUE);
        let disordered = |cell: usize| {
            let operands = &self.operands[part(cell)];
            let returned = &self.returned[part(cell)];
            let last = self.cells[cell];
            let fits = if typed_op.op == AtomicOp::LoadStore {
                coherent(operands, returned, last)
            } else {
                let moves = returned
                    .iter()
                    .zip(operands)
                    .map(|(&old, &operand)| Move { from: old, to: typed_op.apply(old, operand) });
                one_circuit(moves.chain([Move { from: last, to: typed_op.initial(cell) }]))
            };
            (!fits && !returns_nothing).then(|| format!("cell {cell}"))
        };
        let touched = |cell: usize| {
            let got = self.cells[cell];
            let want = initial(typed_op, cell, used);
            (got != want).then(|| format!("cell {cell} holds {got:#x}, not {want:#x}"))
        };
        let broken = || Finding {
            wrong: self.broken.into(),
            what: "a strong compare-and-swap failed for no reason, or a loop of them never succeeded".into(),
        };
        let findings = [
            count("cells with a wrong final value", (0..used).filter_map(wrong_end)),
            count("cells whose returned values fit no serial order", (0..used).filter_map(disordered)),
            count("neighbouring cells that changed", (used..self.cells.len()).filter_map(touched)),
        ];
        findings.into_iter().chain(typed_op.op.is_cas().then(broken)).collect()
    }
}

/// A change of a cell from one value to another.
#[derive(Clone, Copy, Debug)]
struct Move {
    from: u64,
    to: u64,
}

/// The value at which a move begins or ends.
struct End {
    value: u64,
    /// The number of the move.
    index: usize,
}

/// Whether the moves can be put end to end in one loop.
///
/// A step moves its cell from the value that it returned to the one that the op makes of it. With a move
/// from the final value back to the first, a serial order is just such a loop. By Euler's theorem there is
/// one exactly if each value is entered as often as it is left, and the moves are connected. For add this
/// says that every ticket came once, and for exchange that the values form one chain.
fn one_circuit(moves: impl Iterator<Item = Move>) -> bool {
    let ends = |(index, Move { from, to })| (End { value: from, index }, End { value: to, index });
    let (mut leaving, mut entering): (Vec<End>, Vec<End>) = moves.enumerate().map(ends).unzip();
    leaving.sort_unstable_by_key(|end| end.value);
    entering.sort_unstable_by_key(|end| end.value);
    let mut groups = Groups::new(leaving.len());
    for (at, (next, previous)) in leaving.iter().zip(&entering).enumerate() {
        if next.value != previous.value {
            return false;
        }
        groups.join(previous.index, next.index);
        if at > 0 && leaving[at - 1].value == next.value {
            groups.join(leaving[at - 1].index, next.index);
        }
    }
    groups.count == 1
}

/// Whether one order of the stores, which are distinct, explains the loads and the final value.
///
/// A step that loads another's value stored its own before that one. No store may so come before itself,
/// and the last may come before none.
fn coherent(stored: &[u64], loaded: &[u64], last: u64) -> bool {
    let mut by_value: Vec<(u64, usize)> = stored.iter().copied().zip(0..).collect();
    by_value.sort_unstable();
    let writer = |value| by_value.binary_search_by_key(&value, |store| store.0).ok().map(|at| by_value[at].1);
    // Each step has one successor at most, so joining two that are joined already closes a cycle.
    let mut groups = Groups::new(stored.len());
    let mut fits = |step: usize| writer(loaded[step]).is_some_and(|later| later == step || groups.join(step, later));
    (0..stored.len()).all(&mut fits) && writer(last).is_some_and(|step| loaded[step] == last)
}

/// Disjoint sets.
struct Groups {
    parents: Vec<usize>,
    count: usize,
}

impl Groups {
    fn new(count: usize) -> Self {
        Self { parents: (0..count).collect(), count }
    }

    /// Puts two members in one set, and tells whether they were apart.
    fn join(&mut self, one: usize, other: usize) -> bool {
        let [one, other] = [one, other].map(|mut member| {
            while self.parents[member] != member {
                self.parents[member] = self.parents[self.parents[member]];
                member = self.parents[member];
            }
            member
        });
        self.parents[one.max(other)] = one.min(other);
        self.count -= usize::from(one != other);
        one != other
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hash::mix;

    /// Whether some order of `0..len` passes `test`.
    fn some_order(len: usize, order: &mut Vec<usize>, test: &impl Fn(&[usize]) -> bool) -> bool {
        let unused: Vec<usize> = (0..len).filter(|index| !order.contains(index)).collect();
        unused.is_empty() && test(order)
            || unused.into_iter().any(|index| {
                order.push(index);
                let found = some_order(len, order, test);
                order.pop();
                found
            })
    }

    #[test]
    fn the_circuit_test_agrees_with_trying_every_order() {
        let mut serial = 0;
        for seed in 0..20_000 {
            let len = 1 + seed as usize % 5;
            let value = |index: usize| mix(seed * 16 + index as u64) % 3;
            let moves: Vec<_> =
                (0..len).map(|index| Move { from: value(2 * index), to: value(2 * index + 1) }).collect();
            let chains = |order: &[usize]| (0..len).all(|at| moves[order[at]].to == moves[order[(at + 1) % len]].from);
            let want = some_order(len, &mut Vec::new(), &chains);
            assert_eq!(one_circuit(moves.iter().copied()), want, "{moves:?}");
            serial += u32::from(want);
        }
        assert!((1000..19_000).contains(&serial));
    }

    #[test]
    fn the_coherence_test_agrees_with_trying_every_order() {
        // Step i stores i. Nobody stores 4.
        for code in 0..5u64.pow(5) {
            let [loaded @ .., last] = [0, 1, 2, 3, 4].map(|digit| code / 5u64.pow(digit) % 5);
            let explains = |order: &[usize]| {
                order[3] as u64 == last && (0..4).all(|at| order[at..].contains(&(loaded[order[at]] as usize)))
            };
            assert_eq!(coherent(&[0, 1, 2, 3], &loaded, last), some_order(4, &mut Vec::new(), &explains), "{code}");
        }
    }
}
