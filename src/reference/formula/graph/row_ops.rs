//! What an op that acts along a row is made of.

/// How many values an array has, where there are several rows of one length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    PerElement,
    PerRow,
    /// All rows share it, as they share a weight.
    PerColumn,
}

pub struct RowOp {
    pub name: &'static str,
    pub gives: Extent,
    pub parameter: Option<RowParameter>,
    pub method: RowMethod,
    /// The formula of its backward pass.
    pub gradient: &'static str,
}

/// A scalar that an op takes from the formula that calls it.
#[derive(Clone, Copy)]
pub struct RowParameter {
    pub name: &'static str,
    /// Its formula, where the caller has no parameter or step of that name.
    pub default: &'static str,
}

#[derive(Clone, Copy)]
pub enum RowMethod {
    Reduces(Reduction),
    /// It is this formula of other ops.
    Defined(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reduction {
    Sum,
    /// It is NaN if any element is.
    Greatest,
    /// Each element gets the sum of those up to itself.
    Scan,
}

impl PartialEq for RowOp {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}
