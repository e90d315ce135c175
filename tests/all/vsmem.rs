//! The vsmem module.
