//! What a report says of a numeric sweep, whether the program ran it or the Rust API did.

use super::MODULE;
use crate::float::Direction;
use crate::reference::{Function, Parameter, Parameters, Variable};
use crate::report::{Findings, Label, Numeric, Reference};
use crate::sweep::{Domain, InputRange, Rule, Tally};

/// The label of a sweep, still without its subject, its replay command and its name.
pub fn label(
    function: Function,
    parameters: &Parameters,
    domain: &Domain,
    range: Option<&InputRange>,
    rule: Rule,
    reference: Reference,
) -> Label {
    let Function { op, format, to, rounding, .. } = function;
    let variant = [
        op.differentiated_by().map(|by| format!("{}{}", Label::GRADIENT, function.signature().name(by))),
        op.interface.result_name().map(|name| format!("result-{name}")),
        (!op.interface.operands.is_empty()).then(|| format!("({})", Variable::text(op.interface.operands))),
        function.has_target().then(|| format!("to-{}", to.name)),
        (rounding.direction != Direction::Nearest).then(|| rounding.direction.to_string()),
        rounding.saturate.then(|| "saturate".into()),
        (reference == Reference::Filtered).then(|| "exhaustive".into()),
    ];
    let variant = variant.into_iter().flatten().chain(parameters.iter().map(Parameter::to_string));
    let numbers_all_inputs =
        format.bits < 64 && !function.numbering().has_sampled_operands() && function.fit.groups.is_none();
    Label {
        module: MODULE.name.into(),
        op: op.name.into(),
        format: format.name.into(),
        variant: variant.chain(range.cloned().map(String::from)).collect::<Vec<_>>().join(","),
        reference,
        signature: Some(function.signature()),
        numeric: Some(Numeric { rounding, range: range.cloned(), rule }),
        planned: domain.count(),
        domain: if numbers_all_inputs { function.numbering().inputs() } else { 0 },
        input_set: input_set(domain),
        tiles: domain.tiles(),
        ..Label::default()
    }
}

pub(super) fn input_set(domain: &Domain) -> String {
    domain.set_number().map(|number| format!("{number:016x}")).unwrap_or_default()
}

/// The tally of a sweep of `domain`, with the reason if some inputs were not judged.
pub fn findings(domain: &Domain, tally: Tally) -> Findings {
    let reason = || {
        let shown: Vec<String> = tally.undecided.iter().map(|&input| domain.numbering().show(input)).collect();
        let which = format!("{} input(s), such as {}", tally.counts.undecided, shown.join(", "));
        format!("the formula cannot be decided at {which}; --range can leave them out")
    };
    Findings { inconclusive: (tally.counts.undecided > 0).then(reason), ..tally.into() }
}
