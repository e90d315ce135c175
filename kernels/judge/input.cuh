// The function that the judge is compiled for, and how its inputs are numbered.
#pragma once
#include "ulpsweep/judge/constants.cuh"
#include "ulpsweep/numbering.h"

namespace ulpsweep_judge {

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

// A tile is cut into pieces, and each piece is the work of one warp.
constexpr u32 PIECES_PER_TILE = TILE_INPUTS / PIECE_INPUTS;

}  // namespace ulpsweep_judge
