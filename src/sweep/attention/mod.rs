//! Sweeps of attention.
//!
//! An input is one query. Its value `a` lies in one dimension, where the keys have a *pattern*, so that `a` is a score.
//! [`shaped`](super::shaped) has what is shared with rows.
//!
//! | file | job |
//! | --- | --- |
//! | `space` | the calls that each number of keys gets |
//! | `heads` | the queries, keys and values of one head |
//! | `checker` | the verdict on one query |
//! | `oracle` | calls the subjects, and counts the queries |
//! | `diagnosis` | the fault that fits |

mod checker;
mod diagnosis;
mod heads;
mod oracle;
mod space;

use strum::VariantArray;

use super::shaped::Family;
use crate::reference::AttentionForm;

pub const FAMILY: Family = Family {
    name: "attention",
    unit: "queries",
    ops: || AttentionForm::VARIANTS.iter().map(ToString::to_string).collect(),
    operands_of_op: 3,
    has_pairs: false,
    checks: |setup| Ok(vec![Box::new(oracle::AttentionCheck::new(setup)?)]),
};
