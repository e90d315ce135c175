//! The quantise module: a block quantiser on every pair of a block's greatest element, `a`, and another element, `b`.
//!
//! One pass over the blocks makes two sweeps. One judges the scales. The other judges each code by the scale that the
//! subject gave its block, so that a fault in the one does not show as a fault in the other.
//!
//! | file | job |
//! | --- | --- |
//! | `recipe` | the right scales and codes |
//! | `part` | the two sweeps, each with its operands and results |
//! | `pairs` | which pairs there are, and their tiles |
//! | `pattern` | lays the pairs of each call out in blocks |
//! | `positions` | tries the greatest element in every position of a long block |
//! | `judges` | the verdict on one scale or one code |
//! | `row` | the results for one greatest element |
//! | `padding` | folds the results for an array's padding into its last row |
//! | `zeros` | finds out whether the scale of a block of zeros is written |
//! | `order` | finds out whether a call's scales are right ones in another order |
//! | `oracle`, `codes` | judges the results of one call; the fast way to do that for its codes |
//! | `tables` | the right codes under each scale of a call |
//! | `options` | reads the scheme from the options, and from a label |
//! | `sweep`, `plan` | runs the pass; makes the sweeps from a matrix |
//! | `diagnosis`, `models` | names the fault that fits; the other ways to scale that it tries |
//! | `eval` | replays single inputs |

mod codes;
mod diagnosis;
mod eval;
mod judges;
mod models;
mod options;
mod oracle;
mod order;
mod padding;
mod pairs;
mod part;
mod pattern;
mod plan;
mod positions;
mod recipe;
mod row;
mod sweep;
mod tables;
mod zeros;

use part::Part;
use recipe::Recipe;

use super::Module;
use crate::float::HALVES;
use crate::subject::OptionGroup::*;

pub const MODULE: Module = Module {
    name: "quantise",
    about: "your absmax, MX or NVFP4 block quantiser, on every element beside every greatest one",
    ops: || Recipe::ALL.iter().map(Recipe::to_string).collect(),
    formats: || HALVES.iter().map(|format| format.name.into()).collect(),
    reads: &[
        Function,
        Parameters,
        TensorScale,
        Block,
        Range,
        OwnSubject,
        Rule,
        Flags,
        Preprocessor,
        Include,
        Arch,
        Python,
    ],
    reads_for_any_subject: &[],
    is_implied: plan::is_implied,
    plan: plan::plan,
    diagnose: |label, findings| diagnosis::diagnose(label, &findings.tally),
    evaluator: Some(eval::evaluator),
};
