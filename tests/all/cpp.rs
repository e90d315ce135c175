//! Tests of cpp.
