//! Which ops each of CUDA's interfaces has, and the launches that try them.

use std::fmt;

use strum::VariantArray;

use super::Order;
use super::model::{AtomicOp, CellType, NARROW_STEPS, TypedOp, WIDE_STEPS};
use crate::backend::cuda::Grid;

pub const MAX_BLOCK_THREADS: u32 = 128;

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Interface {
    Intrinsic,
    AtomicRef,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Scope {
    Thread,
    Block,
    Device,
    System,
}

#[derive(Clone, Copy, PartialEq, strum::Display, strum::VariantArray)]
pub enum Shape {
    #[strum(to_string = "1x1")]
    Lone,
    #[strum(to_string = "4x32")]
    Small,
    /// A block for each multiprocessor.
    #[strum(to_string = "whole chip")]
    Chip,
    #[strum(to_string = "whole chip on one cell")]
    OneCell,
}

impl Interface {
    pub fn has(self, TypedOp { op, of }: TypedOp) -> bool {
        use CellType::*;
        match (self, op) {
            (Self::Intrinsic, AtomicOp::Add) => matches!(of, I32 | U32 | U64) || of.is_float(),
            (Self::Intrinsic, AtomicOp::Sub) => matches!(of, I32 | U32),
            (Self::Intrinsic, AtomicOp::And | AtomicOp::Or | AtomicOp::Xor | AtomicOp::Min | AtomicOp::Max) => {
                matches!(of, I32 | U32 | I64 | U64)
            }
            (Self::Intrinsic, AtomicOp::Exchange) => matches!(of, I32 | U32 | U64 | F32),
            (Self::Intrinsic, AtomicOp::CasStrong) => matches!(of, U16 | I32 | U32 | U64),
            (Self::Intrinsic, AtomicOp::Inc | AtomicOp::Dec) => of == U32,
            (Self::Intrinsic, AtomicOp::CasWeak | AtomicOp::LoadStore)
            | (Self::AtomicRef, AtomicOp::Inc | AtomicOp::Dec) => false,
            (Self::AtomicRef, AtomicOp::Add | AtomicOp::Sub) => !matches!(of, F16 | Bf16),
            (Self::AtomicRef, AtomicOp::And | AtomicOp::Or | AtomicOp::Xor) => of.is_integer(),
            (Self::AtomicRef, AtomicOp::Min | AtomicOp::Max) => of != Ptr,
            (Self::AtomicRef, AtomicOp::Exchange | AtomicOp::CasWeak | AtomicOp::CasStrong | AtomicOp::LoadStore) => {
                true
            }
        }
    }

    pub fn cases(self, TypedOp { op, of }: TypedOp) -> Vec<Case> {
        let scopes = match self {
            Self::Intrinsic if of.bytes() == 2 => &[Scope::Device],
            Self::Intrinsic => &Scope::VARIANTS[1..],
            Self::AtomicRef => Scope::VARIANTS,
        };
        let orders = match self {
            Self::Intrinsic => &[Order::Relaxed],
            Self::AtomicRef => Order::VARIANTS,
        };
        // What is a compare-and-swap loop underneath takes time with the square of a cell's sharers.
        let loops = of.bytes() < 4 || op.is_cas() || of.is_float() && matches!(op, AtomicOp::Min | AtomicOp::Max);
        let mut cases = Vec::new();
        for &shape in Shape::VARIANTS {
            for shared in [false, true] {
                for &scope in scopes {
                    let wanted = match shape {
                        Shape::Lone | Shape::Small => true,
                        Shape::Chip => scope > Scope::Thread,
                        Shape::OneCell => scope > Scope::Block && !shared && !loops,
                    };
                    if wanted {
                        cases.extend(orders.iter().map(|&order| Case { shape, shared, scope, order }));
                    }
                }
            }
        }
        cases
    }
}

/// A memory space, a scope, an order and a grid, which are tried in one launch.
#[derive(Clone, Copy)]
pub struct Case {
    pub shape: Shape,
    pub shared: bool,
    pub scope: Scope,
    pub order: Order,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let space = if self.shared { "shared" } else { "global" };
        write!(f, "{}, {space} memory, {} scope, {}", self.shape, self.scope, self.order)
    }
}

/// How a case spreads its threads over cells.
pub struct Spread {
    pub grid: Grid,
    /// The number of threads that the memory and the scope allow to share cells.
    pub team: u32,
    /// The number of threads on each cell.
    pub sharers: u32,
    /// The number of steps that each thread makes.
    pub rounds: u32,
}

impl Case {
    pub fn spread(self, multiprocessors: u32) -> Spread {
        let whole_chip = |blocks| Grid { blocks, threads: MAX_BLOCK_THREADS };
        let (grid, rounds) = match self.shape {
            Shape::Lone => (Grid { blocks: 1, threads: 1 }, NARROW_STEPS as u32),
            Shape::Small => (Grid { blocks: 4, threads: 32 }, 4),
            Shape::Chip => (whole_chip(multiprocessors), 2),
            Shape::OneCell => (whole_chip(multiprocessors.min(WIDE_STEPS as u32 / MAX_BLOCK_THREADS)), 1),
        };
        // Threads share a cell only where its memory and its scope reach them all; anything else is a data race.
        let team = match self.scope {
            Scope::Thread => 1,
            Scope::Device | Scope::System if !self.shared => grid.blocks * grid.threads,
            _ => grid.threads,
        };
        let most = NARROW_STEPS as u32 / rounds;
        let sharers = if self.shape == Shape::OneCell { team } else { 1 << (team / 4).clamp(1, most).ilog2() };
        Spread { grid, team, sharers, rounds }
    }
}

impl Spread {
    pub fn cells(&self) -> usize {
        (self.grid.blocks * self.grid.threads / self.sharers) as usize
    }

    pub fn steps(&self) -> usize {
        (self.grid.blocks * self.grid.threads * self.rounds) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spread_is_one_that_the_kernel_can_take() {
        for case in Interface::AtomicRef.cases(TypedOp { op: AtomicOp::Add, of: CellType::U32 }) {
            for multiprocessors in [1, 2, 3, 7, 46, 132, 148, 600] {
                let Spread { grid, team, sharers, rounds } = case.spread(multiprocessors);
                assert!(team % sharers == 0 && grid.blocks * grid.threads % team == 0, "{case}");
                assert!(team == 1 || sharers % 2 == 0, "{case}");
                assert!(!case.shared || grid.threads % team == 0, "{case}");
                let most = if case.shape == Shape::OneCell { WIDE_STEPS } else { NARROW_STEPS };
                assert!((sharers * rounds) as usize <= most, "{case}");
            }
        }
    }
}
