// How inputs are numbered. This is src/reference/numbering.rs on the card.
#pragma once

// These two are `subnormal` and `bits` in src/reference/spread.rs.
__device__ __forceinline__ unsigned ulpsweep_subnormal(unsigned place, unsigned random) {
    if (place < 8) return place;
    const unsigned eighth = 1u << (place - 8) / 6;
    const unsigned inner = (place - 8) % 6;
    return inner == 0 ? 8 * eighth : inner == 5 ? 16 * eighth - 1 : (8 + inner + inner / 2) * eighth + (random & (eighth - 1));
}

__device__ __forceinline__ unsigned ulpsweep_spread(unsigned code) {
    const unsigned top = code << 16;
    const unsigned random = (code & 0x7fff) * 0x9e3779b1 >> 16;
    if ((code & 0x7f80) == 0) return (top & 0x80000000) | ulpsweep_subnormal(code & 0x7f, random);
    const unsigned place = code % 8;
    const unsigned last_bit = place == 2 ? 0x1000 : place == 4 ? 0x0800 : 1;
    const unsigned low = (random & (0 - last_bit)) | last_bit;
    return place == 0 ? top : place == 1 ? top - 0xffff : top + (place == 7 ? 0xffff : low);
}

// The bits of the operand in place `which`, before any shift. It is 0 if the op takes no operand there.
template <int arity, int operand_bits, int f64_rotation>
__device__ __forceinline__ unsigned long long ulpsweep_operand(unsigned long long input, int which) {
    if (which >= arity) return 0;
    if (operand_bits == 64) return input >> f64_rotation | input << (64 - f64_rotation);
    constexpr bool is_spread = operand_bits == 32 && arity > 1;
    constexpr int code_bits = is_spread ? 16 : operand_bits;
    const unsigned code = input >> code_bits * (arity - 1 - which) & ~0ull >> (64 - code_bits);
    return is_spread ? ulpsweep_spread(code) : code;
}
