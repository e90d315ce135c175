//! What a report says of a numeric sweep, whether the program ran it or the Rust API did.

use super::MODULE;
use crate::float::Direction;
use crate::reference::Function;
use crate::report::{Findings, Label, Numeric, Reference};
use crate::sweep::{Domain, InputRange, Rule, Tally};

/// How many undecided inputs a sweep's reason names.
const UNDECIDED_SHOWN: usize = 4;

/// The label of a sweep, still without its subject, its replay command and its name.
pub fn label(domain: &Domain, range: Option<&InputRange>, rule: Rule, reference: Reference) -> Label {
    let function = domain.function();
    let Function { op, format, to, rounding, .. } = function;
    let variant = [
        op.converts().then(|| format!("to-{}", to.name)),
        (rounding.direction != Direction::Nearest).then(|| rounding.direction.to_string()),
        rounding.saturate.then(|| "saturate".into()),
        (reference == Reference::Filtered).then(|| "exhaustive".into()),
        range.cloned().map(String::from),
    ];
    Label {
        module: MODULE.name.into(),
        op: op.name.into(),
        format: format.name.into(),
        variant: variant.into_iter().flatten().collect::<Vec<_>>().join(","),
        reference,
        signature: Some(function.signature()),
        numeric: Some(Numeric { rounding, range: range.cloned(), rule }),
        planned: domain.count(),
        domain: if format.bits < 64 && !function.is_spread() { function.inputs() } else { 0 },
        tiles: domain.tiles(),
        ..Label::default()
    }
}

/// The tally of a sweep of `domain`, with the reason if some inputs were not judged.
pub fn findings(domain: &Domain, tally: Tally) -> Findings {
    let reason = || {
        let format = domain.function().format;
        let shown: Vec<String> =
            domain.undecided().iter().take(UNDECIDED_SHOWN).map(|&bits| format.show(bits)).collect();
        format!(
            "the formula cannot be decided at {} input(s), such as {}; --range can leave them out",
            tally.counts.undecided,
            shown.join(", ")
        )
    };
    Findings { inconclusive: (tally.counts.undecided > 0).then(reason), ..tally.into() }
}
