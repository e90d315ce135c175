//! Judges every result of one query, and finds the worst.

use super::heads::Head;
use super::space::Call;
use crate::reference::formula::Allowed;
use crate::reference::{Attention, AttentionComputation, AttentionForm, KeyGroups, Level, OperandBits, operand_bits};
use crate::sweep::arrays::{Overrun, with_element};
use crate::sweep::shaped::worst::{COLUMN, Checked};
use crate::sweep::shaped::{Judged, Results, Screen, ShapedArrays, Verdicts};
use crate::sweep::{PerSubject, Waiver};

/// The place of the result among the arrays.
pub const RESULT: usize = 3;

/// Where a query is in its call.
#[derive(Clone, Copy)]
pub struct Place {
    pub head: usize,
    pub query: usize,
}

impl Call {
    pub fn place_of(&self, input: u64) -> Place {
        let index = (input - self.first_input) as usize;
        Place { head: index / self.queries, query: index % self.queries }
    }

    pub fn detail(&self, Place { head, query }: Place, column: usize, of_head: &Head) -> String {
        let Self { batch, heads, queries, .. } = *self;
        format!(
            "{COLUMN}{column} of query {query} of {queries}, in head {head} of {batch}x{heads} ({})",
            of_head.pattern
        )
    }
}

impl Head {
    /// The operands that a report has for a query: its value, that of the first key there, and the number of keys.
    pub fn reported(&self, query: usize) -> OperandBits {
        let value = self.query(query)[self.dimension_of[query]];
        operand_bits(&[value.into(), self.key_for(query, 0), self.group_of.len() as u64])
    }

    /// How many keys a query sees.
    pub fn keys_seen(&self, form: AttentionForm, query: usize) -> usize {
        if form == AttentionForm::Causal { query + 1 } else { self.group_of.len() }
    }
}

/// Judges the queries of one head, in rising order.
pub struct Checker<'a> {
    function: &'a Attention,
    verdicts: Verdicts,
    waivers: &'a [Waiver],
    head: &'a Head,
    computation: AttentionComputation<'a>,
    groups: KeyGroups,
    /// How many of the keys that the last query saw each group has.
    counts: Vec<f64>,
    keys_seen: usize,
    screen: Screen,
    level: Level,
}

impl<'a> Checker<'a> {
    pub fn new(
        function: &'a Attention,
        verdicts: Verdicts,
        waivers: &'a [Waiver],
        head: &'a Head,
        level: Level,
    ) -> Self {
        let computation = AttentionComputation::new(function, verdicts.compute_type(), verdicts.rule.ftz);
        let groups = computation.read(&head.keys, &head.values);
        let screen = Screen::new(verdicts.to);
        Self {
            function,
            verdicts,
            waivers,
            head,
            computation,
            groups,
            counts: head.counts(0),
            keys_seen: 0,
            screen,
            level,
        }
    }

    pub fn allowed(&mut self, query: usize) -> &[Allowed] {
        let Self { function, head, computation, groups, counts, keys_seen, level, .. } = self;
        let seen = std::mem::replace(keys_seen, head.keys_seen(function.form, query))..*keys_seen;
        head.group_of[seen].iter().for_each(|&group| counts[group as usize] += 1.0);
        level.call(
            #[inline(always)]
            move || computation.allowed(head.query(query), groups, counts),
        )
    }

    /// `overrun` is that of the whole call.
    pub fn check(&mut self, arrays: &PerSubject<ShapedArrays>, call: &Call, place: Place, overrun: Overrun) -> Checked {
        let Self { function, verdicts, waivers, head, screen, .. } = *self;
        let input = call.input_at(place.head, place.query);
        let first = (input - call.first_input) as usize * function.dim;
        let mut checked = Checked::default();
        let all = self.allowed(place.query);
        with_element!(arrays.subject.variables[RESULT].bytes(), |Element| {
            let results = arrays.map(|own| &own.arguments.arrays[RESULT].elements::<Element>()[first..]);
            for (column, (&allowed, &got)) in all.iter().zip(results.subject).enumerate() {
                checked.is_unconstrained |= allowed.is_open;
                let got = Into::<u64>::into(got);
                if screen.passes(allowed.possible, got) && results.against.is_none() {
                    continue;
                }
                let results = Results { got, other: results.against.map_or(0, |own| Into::<u64>::into(own[column])) };
                if let Some(judged) = verdicts.judge_results(allowed, results, || allowed.possible.may_be_nan) {
                    checked.add(judged.waived_by(waivers, &head.reported(place.query)), column);
                }
            }
        });
        if overrun.inputs(&call.inputs()).any(|blamed| blamed == input) {
            checked.add(Judged::OVERRUN, 0);
        }
        checked
    }
}
