//! The constants and the structs that the host shares with `kernels/judge/product.cu`, which describes the fields.

use bytemuck::{Pod, Zeroable};

use super::wire::{CLASSES, Rule, shared};
use crate::reference::formula::DotBound;
use crate::sweep::products::{Ranked, SortKey, SortSummary, Summary};
use crate::sweep::shaped::Results;
use crate::sweep::{Distances, StepBucket};

/// A distance of 32 bits lies in one of so many buckets.
pub const STEP_BUCKETS: usize = 45;
/// The sorts that one launch can hand back. Random results fill about half.
pub const MOST_SORTS: usize = 1 << 17;

shared! {
    struct ProductRule {
        rule: Rule,
        bound: DotBound,
        count: f64,
    }

    struct Block {
        first_row: u32,
        rows: u32,
        first_column: u32,
        columns: u32,
    }

    struct BlockSums {
        judged: u64,
        unconstrained: u64,
        digest: u64,
        failing_digest: u64,
        above: u64,
        below: u64,
        max_rel: f64,
        first_sort: u32,
        sorts: u32,
    }

    struct SortSums {
        max_abs: f64,
        most_steps: u64,
        most_ulp: u64,
        count: u32,
        span: [[u32; 2]; 2],
        sort: u32,
        got_of_most_steps: u32,
        got_of_most_ulp: u32,
    }

    struct ProductParams {
        rule: ProductRule,
        results: u64,
        left: u64,
        right: u64,
        blocks: u64,
        block_sums: u64,
        sort_sums: u64,
        listed_sorts: u64,
        first_input: u64,
        columns: u64,
    }
}

impl BlockSums {
    /// It is `None` if the list had no room for its sorts.
    pub fn summary(&self, list: &[SortSums]) -> Option<Summary> {
        let Self { unconstrained, digest, failing_digest, above, below, max_rel, first_sort, sorts, .. } = *self;
        let sorts = list.get(first_sort as usize..)?.get(..sorts as usize)?;
        let mut sorts: Vec<SortSummary> = sorts.iter().map(SortSums::summary).collect::<Option<_>>()?;
        sorts.sort_unstable_by_key(|sort| sort.key);
        let distances = Distances { above, below, max_abs: 0.0, max_rel };
        Some(Summary { unconstrained, digest, failing_digest, distances, sorts })
    }
}

impl SortSums {
    fn summary(&self) -> Option<SortSummary> {
        let sort = self.sort as usize;
        let ranked = |rank: u64, got: u32| Ranked { rank, results: Results { got: got.into(), other: 0 } };
        Some(SortSummary {
            key: SortKey {
                class: *CLASSES.get(sort / STEP_BUCKETS)?,
                steps: StepBucket((sort % STEP_BUCKETS) as u8),
                waiver: None,
            },
            count: self.count.into(),
            span: self.span.map(|[first, last]| !first as usize..last as usize + 1),
            max_abs: self.max_abs,
            most_steps: ranked(self.most_steps, self.got_of_most_steps),
            most_ulp: ranked(self.most_ulp, self.got_of_most_ulp),
        })
    }
}
