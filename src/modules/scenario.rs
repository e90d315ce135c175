//! What the sweeps of the atomics, hetero and vsmem modules have in common.

use crate::report::Label;
use crate::shell;
use crate::subject::{Options, Subject};

pub const BITS_HEADER: (&str, &str) = ("ulpsweep/bits.h", include_str!("../../kernels/bits.h"));

/// Completes the label of a sweep of one tile, from its module, op, format, variant and launch mode.
/// `more` goes into the command that replays it.
pub fn label(label: Label, subject: &Subject, options: &Options, more: impl IntoIterator<Item = String>) -> Label {
    let mut replay = vec![format!("--module={}", label.module), format!("--op={}", label.op)];
    replay.extend((!label.format.is_empty()).then(|| format!("--format={}", label.format)));
    replay.extend([subject.flag()].into_iter().chain(options.command_words()).chain(more));
    let replay = shell::command("run", replay);
    Label { subject: subject.name(), flags: options.summary(), tiles: 1, replay, ..label }.named()
}
