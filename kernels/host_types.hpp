// Types with CUDA's names, so that a C++ expression gives the same results with and without CUDA's headers.
// They convert exactly to float, and from any number with one rounding to nearest. As in CUDA, arithmetic on two
// 16-bit values of one type is done in float and rounded to that type. The program appends a type for each format.
#pragma once
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#define __host__
#define __device__
#define __forceinline__ inline

namespace ulpsweep {

inline double power_of_two(int exponent) {
    const uint64_t bits = uint64_t(exponent + 1023) << 52;
    double value;
    std::memcpy(&value, &bits, sizeof value);
    return value;
}

// The conversions work on bits, so that no flag such as -ffast-math can change them.
template <class Bits, int mantissa_bits, int min_exponent, bool has_infinity>
struct Small {
    static constexpr int sign = 1 << (8 * sizeof(Bits) - 1);
    // The pattern after the greatest finite one.
    static constexpr int overflow = sign - (has_infinity ? 1 << mantissa_bits : 1);

    Bits bits;

    Small() = default;

    // As in CUDA, only fp8 saturates.
    Small(double value, bool saturate = sizeof(Bits) == 1) {
        uint64_t wide;
        std::memcpy(&wide, &value, sizeof wide);
        const uint64_t magnitude = wide << 1 >> 1;
        const int exponent = int(magnitude >> 52) - 1023;
        const int binade = exponent > min_exponent ? exponent - min_exponent : 0;
        // A subnormal result keeps fewer bits. Dropping 63 of them leaves zero, as dropping more would.
        const int needed = 52 - mantissa_bits + (min_exponent + binade - exponent);
        const int dropped = needed < 63 ? needed : 63;
        const uint64_t significand = (magnitude & ((1ull << 52) - 1)) | 1ull << 52;
        // Adding just under half a step, and the kept part's lowest bit, rounds ties to even.
        const uint64_t rounded = (significand + (1ull << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped;
        const int count = (binade << mantissa_bits) + int(rounded);
        const int greatest = overflow - saturate;
        const bool is_nan = magnitude > 0x7ffull << 52;
        bits = Bits((is_nan ? sign - 1 : count < greatest ? count : greatest) | (wide >> 63 ? sign : 0));
    }

    operator float() const {
        const int magnitude = bits & (sign - 1);
        uint32_t wide = has_infinity && magnitude == overflow ? 0x7f800000 : 0x7fc00000;
        if (magnitude < overflow && min_exponent == -126) {
            wide = uint32_t(magnitude) << (23 - mantissa_bits);
        } else if (magnitude < overflow) {
            const int binade = magnitude >> mantissa_bits ? (magnitude >> mantissa_bits) - 1 : 0;
            const float finite = (magnitude - (binade << mantissa_bits)) * power_of_two(min_exponent + binade - mantissa_bits);
            std::memcpy(&wide, &finite, sizeof wide);
        }
        wide |= bits & sign ? 0x80000000 : 0;
        float value;
        std::memcpy(&value, &wide, sizeof value);
        return value;
    }
};

template <int mantissa_bits, int min_exponent>
using Half = Small<uint16_t, mantissa_bits, min_exponent, true>;

#define ULPSWEEP_ARITHMETIC(op)                                                             \
    template <int m, int e>                                                                 \
    Half<m, e> operator op(Half<m, e> x, Half<m, e> y) { return float(x) op float(y); }     \
    template <int m, int e>                                                                 \
    Half<m, e>& operator op##=(Half<m, e>& x, std::common_type_t<Half<m, e>> y) { return x = x op y; }
ULPSWEEP_ARITHMETIC(+)
ULPSWEEP_ARITHMETIC(-)
ULPSWEEP_ARITHMETIC(*)
ULPSWEEP_ARITHMETIC(/)
#undef ULPSWEEP_ARITHMETIC

template <int m, int e>
Half<m, e> operator+(Half<m, e> x) { return x; }

template <int m, int e>
Half<m, e> operator-(Half<m, e> x) {
    x.bits ^= x.sign;
    return x;
}

}  // namespace ulpsweep

#define ULPSWEEP_OWN_TYPES
