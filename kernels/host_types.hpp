// Storage types with CUDA's names, for a machine that lacks CUDA's headers. They convert exactly to
// float, and from any number with one rounding to nearest; all arithmetic is the expression's own.
#pragma once
#include <cmath>
#include <cstdint>

#define __host__
#define __device__
#define __forceinline__ inline

namespace ulpsweep {

template <class Bits, int mantissa_bits, bool has_infinity = true>
struct Small {
    static constexpr int sign = 1 << (8 * sizeof(Bits) - 1);
    // The pattern after the greatest finite one.
    static constexpr int overflow = sign - (has_infinity ? 1 << mantissa_bits : 1);
    static constexpr int min_exponent = 2 - (sign >> (mantissa_bits + 1));

    Bits bits;

    Small() = default;

    // As in CUDA, only fp8 saturates.
    Small(double value, bool saturate = sizeof(Bits) == 1) {
        const double magnitude = std::fabs(value);
        double count = std::isnan(value) ? sign - 1 : overflow - saturate;
        if (std::isfinite(value)) {
            const int exponent = magnitude < std::ldexp(1.0, min_exponent) ? min_exponent : std::ilogb(magnitude);
            const double significand = std::nearbyint(std::ldexp(magnitude, mantissa_bits - exponent));
            count = std::fmin(std::ldexp(exponent - min_exponent, mantissa_bits) + significand, count);
        }
        bits = Bits(int(count) | (std::signbit(value) ? sign : 0));
    }

    operator float() const {
        const int magnitude = bits & (sign - 1);
        const int binade = magnitude >> mantissa_bits ? (magnitude >> mantissa_bits) - 1 : 0;
        const float finite = std::ldexp(double(magnitude - (binade << mantissa_bits)), min_exponent + binade - mantissa_bits);
        const float beyond = has_infinity && magnitude == overflow ? INFINITY : NAN;
        return std::copysign(magnitude < overflow ? finite : beyond, bits & sign ? -1.0f : 1.0f);
    }
};

}  // namespace ulpsweep

using __half = ulpsweep::Small<uint16_t, 10>;
using __nv_bfloat16 = ulpsweep::Small<uint16_t, 7>;
using __nv_fp8_e4m3 = ulpsweep::Small<uint8_t, 3, false>;
using __nv_fp8_e5m2 = ulpsweep::Small<uint8_t, 2>;

enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };

inline uint8_t __nv_cvt_double_to_fp8(double value, __nv_saturation_t saturate, __nv_fp8_interpretation_t format) {
    return format == __NV_E4M3 ? __nv_fp8_e4m3(value, saturate).bits : __nv_fp8_e5m2(value, saturate).bits;
}
