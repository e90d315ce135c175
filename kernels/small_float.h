// A type for any float format of at most 16 bits, on the device or the host. It converts exactly to float, and from any
// number with one rounding. The conversions work on bits, so that no flag such as -ffast-math can change them.
#ifndef ULPSWEEP_SMALL_FLOAT_H
#define ULPSWEEP_SMALL_FLOAT_H

#ifdef __CUDACC__
#define ULPSWEEP_ANYWHERE __host__ __device__ inline
#else
#include <string.h>
#define ULPSWEEP_ANYWHERE inline
#endif

namespace ulpsweep {

// This has a twin in src/float/patterns.rs.
enum class Specials { Ieee, OneNanEachSign, NanForMinusZero, AllFinite, PowersOfTwo };

template <class Bits, int width, int mantissa_bits, int min_exponent, Specials specials>
struct Small {
    using Wide = unsigned long long;
    static constexpr bool has_infinity = specials == Specials::Ieee;
    static constexpr bool has_one_zero = specials == Specials::NanForMinusZero;
    static constexpr bool has_nan = specials != Specials::AllFinite;
    static constexpr bool is_scale = specials == Specials::PowersOfTwo;
    static constexpr int sign = is_scale ? 0 : 1 << (width - 1);
    static constexpr int magnitude_mask = (1 << width) - 1 - sign;
    // The magnitude after the greatest finite one.
    static constexpr int overflow = magnitude_mask + 1 - (has_infinity ? 1 << mantissa_bits : has_nan && !has_one_zero);

    Bits bits;

    Small() = default;

    // As in CUDA, the types of one byte saturate, and a scale rounds up.
    ULPSWEEP_ANYWHERE Small(double value, bool saturate = sizeof(Bits) == 1, bool rounds_up = is_scale) {
        Wide wide;
        memcpy(&wide, &value, sizeof wide);
        const Wide magnitude = wide << 1 >> 1;
        const int exponent = int(magnitude >> 52) - 1023;
        const int binade = exponent > min_exponent ? exponent - min_exponent : 0;
        // A subnormal result keeps fewer bits. Dropping 63 of them leaves zero, as dropping more would.
        const int needed = 52 - mantissa_bits + (min_exponent + binade - exponent);
        const int dropped = needed < 63 ? needed : 63;
        const Wide significand = (magnitude & ((1ull << 52) - 1)) | 1ull << 52;
        // Adding just under half a step, and the kept part's lowest bit, rounds ties to even.
        const Wide half = 1ull << (dropped - 1);
        const Wide rounded = (significand + half - 1 + (rounds_up ? half : significand >> dropped & 1)) >> dropped;
        // The hidden bit counts the binade of the subnormals, which a scale does not have.
        const int count = (binade << mantissa_bits) + int(rounded) - (is_scale && rounded != 0);
        const int greatest = overflow - (saturate || !has_nan);
        const int size = count < greatest ? count : greatest;
        const int own_sign = wide >> 63 && !(has_one_zero && size == 0) ? sign : 0;
        const int nan = has_one_zero ? sign : has_nan ? own_sign | magnitude_mask : magnitude_mask;
        bits = Bits(magnitude > 0x7ffull << 52 ? nan : own_sign | size);
    }

    ULPSWEEP_ANYWHERE operator float() const {
        const int magnitude = bits & magnitude_mask;
        const bool is_finite = magnitude < overflow && !(has_one_zero && bits == sign);
        unsigned wide = has_infinity && magnitude == overflow ? 0x7f800000 : 0x7fc00000;
        if (is_finite && min_exponent <= -126) {
            // The exponent field is that of f32, in which only a scale's least value is written otherwise.
            wide = is_scale && magnitude == 0 ? 1 << 22 : unsigned(magnitude) << (23 - mantissa_bits);
        } else if (is_finite) {
            const int binade = magnitude >> mantissa_bits ? (magnitude >> mantissa_bits) - 1 : 0;
            const unsigned step_bits = unsigned(min_exponent + binade - mantissa_bits + 127) << 23;
            float step;
            memcpy(&step, &step_bits, sizeof step);
            const float finite = (magnitude - (binade << mantissa_bits)) * step;
            memcpy(&wide, &finite, sizeof wide);
        }
        wide |= bits & sign ? 0x80000000 : 0;
        float value;
        memcpy(&value, &wide, sizeof value);
        return value;
    }
};

}  // namespace ulpsweep

#endif
