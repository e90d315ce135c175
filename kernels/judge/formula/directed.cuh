// Arithmetic in f32 and f64 that rounds down or up.
#pragma once
#include "ulpsweep/judge/format.cuh"

namespace ulpsweep_judge {

JUDGE_INLINE float sum_down(float x, float y) { return __fadd_rd(x, y); }
JUDGE_INLINE float sum_up(float x, float y) { return __fadd_ru(x, y); }
JUDGE_INLINE float product_down(float x, float y) { return __fmul_rd(x, y); }
JUDGE_INLINE float product_up(float x, float y) { return __fmul_ru(x, y); }
JUDGE_INLINE float fma_down(float x, float y, float z) { return __fmaf_rd(x, y, z); }
JUDGE_INLINE float fma_up(float x, float y, float z) { return __fmaf_ru(x, y, z); }

JUDGE_INLINE double sum_down(double x, double y) { return __dadd_rd(x, y); }
JUDGE_INLINE double sum_up(double x, double y) { return __dadd_ru(x, y); }
JUDGE_INLINE double product_down(double x, double y) { return __dmul_rd(x, y); }
JUDGE_INLINE double product_up(double x, double y) { return __dmul_ru(x, y); }
JUDGE_INLINE double fma_down(double x, double y, double z) { return __fma_rd(x, y, z); }
JUDGE_INLINE double fma_up(double x, double y, double z) { return __fma_ru(x, y, z); }

// What differs between the two types. A library function is taken to be within `library_steps` values of the true one.
// CUDA documents at most 4 ULP in f32 and 6 in f64 for those that are called, and a step may be only half a ULP.
template <class Real>
struct Precision;

template <>
struct Precision<float> {
    using Bits = int;
    static constexpr int mantissa_bits = 23, bias = 127, library_steps = 16;
    static JUDGE_INLINE Bits bits(float value) { return __float_as_uint(value); }
    static JUDGE_INLINE float value(Bits bits) { return __uint_as_float(bits); }
};

template <>
struct Precision<double> {
    using Bits = long long;
    static constexpr int mantissa_bits = 52, bias = 1023, library_steps = 32;
    static JUDGE_INLINE Bits bits(double value) { return bits_of(value); }
    static JUDGE_INLINE double value(Bits bits) { return double_of(bits); }
};

// The value that lies this many representable values further from zero.
template <class Real>
JUDGE_INLINE Real stepped(Real size, int steps) {
    return Precision<Real>::value(Precision<Real>::bits(size) + steps);
}

// The rest of these take magnitudes. The sign of a remainder tells which way the nearest result was rounded.
template <class Real>
JUDGE_INLINE Real quotient_down(Real x, Real y) {
    const Real nearest = x / y;
    return stepped(nearest, -int(fma_down(-nearest, y, x) < 0));
}

template <class Real>
JUDGE_INLINE Real quotient_up(Real x, Real y) {
    const Real nearest = x / y;
    return stepped(nearest, int(fma_up(-nearest, y, x) > 0));
}

template <class Real>
JUDGE_INLINE Real root_down(Real x) {
    const Real nearest = sqrt(x);
    return stepped(nearest, -int(fma_down(-nearest, nearest, x) < 0));
}

template <class Real>
JUDGE_INLINE Real root_up(Real x) {
    const Real nearest = sqrt(x);
    return stepped(nearest, int(fma_up(-nearest, nearest, x) > 0));
}

}  // namespace ulpsweep_judge
