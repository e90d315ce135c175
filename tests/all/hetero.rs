//! The hetero module.
