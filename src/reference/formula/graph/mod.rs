//! What a formula is made of: a graph of nodes, and the operations and functions that they apply.

mod methods;
mod nodes;
mod operations;
mod pairs;
mod row_ops;
mod unary;

pub use self::methods::*;
pub use self::nodes::*;
pub use self::operations::*;
pub use self::pairs::*;
pub use self::row_ops::*;
pub use self::unary::*;
