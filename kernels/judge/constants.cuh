// What a judge is compiled for, and the hashes of its digests.
//
// src/gpu_judge/ writes function.h. It has the format `To`, the type `Cell` that holds a result, and the constants that are
// in capitals. For an elementwise function it also has the format `From`, and the signed type `Steps` that holds a distance.
#pragma once
#include "ulpsweep/judge/format.cuh"

namespace ulpsweep_judge {

#include "ulpsweep/judge/function.h"

// `hash::mix` in Rust.
JUDGE_INLINE u64 mix(u64 x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

// These two are those of src/sweep/.
JUDGE_INLINE u64 sample_key(u64 input) { return (input + 1) * 0x9e3779b97f4a7c15; }
JUDGE_INLINE u64 digest_term(u64 input, u64 results) { return mix(sample_key(input) ^ results); }

}  // namespace ulpsweep_judge
