// The function that the judge is compiled for, and how its inputs are numbered and hashed.
//
// src/gpu_judge/kernels.rs writes function.h. It has the formats `From` and `To`, the type `Cell` that holds a result, the
// signed type `Steps` that holds a distance, and the constants that are in capitals here.
#pragma once
#include "ulpsweep/judge/format.cuh"
#include "ulpsweep/numbering.h"

namespace ulpsweep_judge {

#include "ulpsweep/judge/function.h"

// Whether results have 32 bits.
constexpr bool IS_WIDE = sizeof(Cell) == 4;

// The bits of `a`, `b` and `c`. Those that the op does not take are 0.
struct Operands {
    From::Bits bits[3];

    JUDGE_INLINE From::Bits a() const { return bits[0]; }
    JUDGE_INLINE From::Bits b() const { return bits[1]; }
    JUDGE_INLINE From::Bits c() const { return bits[2]; }
};

// `Function::operands` in Rust.
JUDGE_INLINE Operands operands_of(u64 input) {
    const auto operand = [&](int which) { return From::Bits(ULPSWEEP_NUMBERING::operand<ARITY, From::bits>(input, which)); };
    return {operand(0), operand(1), operand(2)};
}

// `hash::mix` in Rust.
JUDGE_INLINE u64 mix(u64 x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

// These two are those of src/sweep/.
JUDGE_INLINE u64 sample_key(u64 input) { return (input + 1) * 0x9e3779b97f4a7c15; }
JUDGE_INLINE u64 digest_term(u64 input, u64 results) { return mix(sample_key(input) ^ results); }

// A tile is cut into pieces, and each piece is the work of one warp.
constexpr u32 PIECES_PER_TILE = TILE_INPUTS / PIECE_INPUTS;

}  // namespace ulpsweep_judge
