//! The shapes that a closure of a matrix product or of attention takes before its slices.

use crate::sweep::{attention, products};

/// The sizes of a matrix product. The slices hold `[m, k]` and `[k, n]`, and the output `[m, n]`, each row after row.
///
/// ```
/// use ulpsweep::{Check, ProductShape, verify};
///
/// fn matmul(ProductShape { n, k, .. }: ProductShape, a: &[i8], b: &[i8], out: &mut [i32]) {
///     for (at, out) in out.iter_mut().enumerate() {
///         *out = (0..k).map(|inner| i32::from(a[at / n * k + inner]) * i32::from(b[inner * n + at % n])).sum();
///     }
/// }
///
/// verify(Check::op("matmul").lengths("1..20"), matmul).assert_ok();
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ProductShape {
    /// The rows of the output.
    pub m: usize,
    /// The columns of the output.
    pub n: usize,
    /// The inner dimension.
    pub k: usize,
}

/// The sizes of an attention. The queries and the output hold `[batch, heads, queries, dim]`, and the keys and the
/// values `[batch, heads, keys, dim]`. The scale is `1 / sqrt(dim)`.
#[derive(Clone, Copy, Debug)]
pub struct AttentionShape {
    /// The outermost dimension.
    pub batch: usize,
    /// The heads of each item of the batch.
    pub heads: usize,
    /// The queries of each head.
    pub queries: usize,
    /// The keys of each head.
    pub keys: usize,
    /// The elements of each query, key and value.
    pub dim: usize,
}

pub trait CallShape {
    const FAMILY: &str;

    fn of(counts: &[usize]) -> Self;
}

impl CallShape for ProductShape {
    const FAMILY: &str = products::FAMILY.name;

    fn of(counts: &[usize]) -> Self {
        Self { m: counts[0], n: counts[1], k: counts[2] }
    }
}

impl CallShape for AttentionShape {
    const FAMILY: &str = attention::FAMILY.name;

    fn of(counts: &[usize]) -> Self {
        Self { batch: counts[0], heads: counts[1], queries: counts[2], keys: counts[3], dim: counts[4] }
    }
}
