// Storage types with CUDA's names, for a machine that lacks CUDA's headers. They convert exactly to
// float, and from any number with one rounding to nearest; all arithmetic is the expression's own.
#pragma once
#include <cmath>
#include <cstdint>

#define __host__
#define __device__
#define __forceinline__ inline

namespace ulpsweep {

template <class Bits, int mantissa_bits>
struct Small {
    static constexpr int sign = 1 << (8 * sizeof(Bits) - 1);
    static constexpr int infinity = sign - (1 << mantissa_bits);
    static constexpr int min_exponent = 2 - (sign >> (mantissa_bits + 1));

    Bits bits;

    Small() = default;

    Small(double value) {
        const double magnitude = std::fabs(value);
        double count = std::isnan(value) ? sign - 1 : infinity;
        if (std::isfinite(value)) {
            const int exponent = magnitude < std::ldexp(1.0, min_exponent) ? min_exponent : std::ilogb(magnitude);
            const double significand = std::nearbyint(std::ldexp(magnitude, mantissa_bits - exponent));
            count = std::fmin(std::ldexp(exponent - min_exponent, mantissa_bits) + significand, infinity);
        }
        bits = Bits(int(count) | (std::signbit(value) ? sign : 0));
    }

    operator float() const {
        const int magnitude = bits & (sign - 1);
        const int binade = magnitude >> mantissa_bits ? (magnitude >> mantissa_bits) - 1 : 0;
        const float finite = std::ldexp(double(magnitude - (binade << mantissa_bits)), min_exponent + binade - mantissa_bits);
        return std::copysign(magnitude < infinity ? finite : magnitude == infinity ? INFINITY : NAN, bits & sign ? -1.0f : 1.0f);
    }
};

}  // namespace ulpsweep

using __half = ulpsweep::Small<uint16_t, 10>;
using __nv_bfloat16 = ulpsweep::Small<uint16_t, 7>;
