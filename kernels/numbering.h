// How inputs are numbered. This is src/reference/inputs/numbering.rs on the GPU.
#pragma once

// This is `subnormal` in src/reference/inputs/f32_operands.rs.
__device__ __forceinline__ unsigned ulpsweep_subnormal(unsigned place, unsigned random) {
    if (place < 8) return place;
    const unsigned eighth = 1u << (place - 8) / 6;
    const unsigned inner = (place - 8) % 6;
    return inner == 0 ? 8 * eighth : inner == 5 ? 16 * eighth - 1 : (8 + inner + inner / 2) * eighth + (random & (eighth - 1));
}

// This is `Window::bits` there.
template <unsigned start, int spacing_bits>
__device__ __forceinline__ unsigned ulpsweep_spread(unsigned code) {
    constexpr unsigned low_bits = (1u << spacing_bits) - 1;
    const unsigned sign = (code & 0x8000) << 16;
    const unsigned random = (code & 0x7fff) * 0x9e3779b1 >> 16;
    if (spacing_bits == 16 && (code & 0x7f80) == 0) return sign | ulpsweep_subnormal(code & 0x7f, random);
    const unsigned top = spacing_bits == 16 ? code << 16 : sign | (start + ((code & 0x7fff) << spacing_bits));
    const unsigned place = code % 8;
    const unsigned last_bit = place == 2 ? 0x1000 : place == 4 ? 0x0800 : 1;
    const unsigned low = ((random & (0 - last_bit)) | last_bit) & low_bits;
    return place == 0 ? top : place == 1 ? top - low_bits : top + (place == 7 ? low_bits : low);
}

// This is `Scatter::apply`. It gives the number that an input's codes would have if inputs were numbered in order.
template <int a_stride_bits, int b_stride_bits>
__device__ __forceinline__ unsigned long long ulpsweep_scattered(unsigned long long input) {
    const unsigned long long row = input >> 16 & 15;
    const unsigned long long in_block = input >> 16 & ((16 << b_stride_bits) - 1);
    const unsigned long long flips = 0x1eb4d278963c5af0ull >> 4 * row & 15;
    return input ^ flips << (32 + a_stride_bits) ^ (in_block ^ (row << b_stride_bits | in_block >> 4)) << 16;
}

template <int f64_rotation, bool is_scattered, int a_stride_bits, int b_stride_bits,
          unsigned a_start, int a_spacing_bits, unsigned b_start, int b_spacing_bits, unsigned c_start, int c_spacing_bits>
struct ulpsweep_numbering {
    // The bits of the operand in place `which`. It is 0 if the op takes no operand there.
    template <int arity, int operand_bits>
    static __device__ __forceinline__ unsigned long long operand(unsigned long long input, int which) {
        if (which >= arity) return 0;
        if (operand_bits == 64) return input >> f64_rotation | input << (64 - f64_rotation);
        if (is_scattered && which < 2) input = ulpsweep_scattered<a_stride_bits, b_stride_bits>(input);
        constexpr bool is_spread = operand_bits == 32 && arity > 1;
        constexpr int code_bits = is_spread ? 16 : operand_bits;
        const unsigned code = input >> code_bits * (arity - 1 - which) & ~0ull >> (64 - code_bits);
        if (!is_spread) return code;
        if (which == 0) return ulpsweep_spread<a_start, a_spacing_bits>(code);
        if (which == 1) return ulpsweep_spread<b_start, b_spacing_bits>(code);
        return ulpsweep_spread<c_start, c_spacing_bits>(code);
    }
};

// The numbering that `Numbering::definitions` has given to this build.
#define ULPSWEEP_NUMBERING                                                                                \
    ulpsweep_numbering<ULPSWEEP_F64_ROTATION, ULPSWEEP_SCATTERED, ULPSWEEP_STRIDE_A, ULPSWEEP_STRIDE_B,   \
                       ULPSWEEP_START_A, ULPSWEEP_SPACING_A, ULPSWEEP_START_B, ULPSWEEP_SPACING_B,        \
                       ULPSWEEP_START_C, ULPSWEEP_SPACING_C>
