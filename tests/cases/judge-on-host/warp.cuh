// Takes the place of kernels/judge/warp.cuh, and gives the host's compiler what the rule needs of CUDA.
#pragma once
#include <fenv.h>
#include <math.h>

#define __device__
#define __forceinline__ inline
#define JUDGE_INLINE inline
#define JUDGE_OUTLINE inline

// These take values, as CUDA's do. A reference to a format's constant would be to a symbol that all builds share.
template <class T> T max(T x, T y) { return x < y ? y : x; }
template <class T> T min(T x, T y) { return y < x ? y : x; }

struct uint2 {
    unsigned x, y;
};
inline uint2 make_uint2(unsigned x, unsigned y) { return {x, y}; }

inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
inline long long __double_as_longlong(double value) { return __builtin_bit_cast(long long, value); }
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline int __clz(unsigned bits) { return bits == 0 ? 32 : __builtin_clz(bits); }

inline float __fdividef(float a, float b) { return a / b; }

template <class Real>
Real directed_fma(int direction, Real a, Real b, Real c) {
    fesetround(direction);
    // These keep the compiler from moving the arithmetic out from between the two changes of direction.
    volatile Real first = a;
    volatile Real sum = fma(first, b, c);
    fesetround(FE_TONEAREST);
    return sum;
}

// A product keeps the sign of a zero only if the zero that is added to it does not round the other way.
#define DIRECTED(Real, add, mul, fused, direction, zero)                                         \
    inline Real add(Real a, Real b) { return directed_fma<Real>(direction, a, 1, b); }           \
    inline Real mul(Real a, Real b) { return directed_fma<Real>(direction, a, b, zero); }        \
    inline Real fused(Real a, Real b, Real c) { return directed_fma<Real>(direction, a, b, c); }
DIRECTED(float, __fadd_rd, __fmul_rd, __fmaf_rd, FE_DOWNWARD, 0.0)
DIRECTED(float, __fadd_ru, __fmul_ru, __fmaf_ru, FE_UPWARD, -0.0)
DIRECTED(double, __dadd_rd, __dmul_rd, __fma_rd, FE_DOWNWARD, 0.0)
DIRECTED(double, __dadd_ru, __dmul_ru, __fma_ru, FE_UPWARD, -0.0)

// Far out, the first terms of its asymptotic series are as good as f64.
inline double erfcx(double x) {
    const long double t = 1 / (2.0L * x * x);
    return x < 100 ? expl(1.0L * x * x) * erfcl(x) : (1 - t * (1 - 3 * t * (1 - 5 * t * (1 - 7 * t)))) / (x * sqrtl(M_PIl));
}
inline float erfcxf(float x) { return erfcx(x); }

// The test uses no op that calls these, so they need no bodies.
double rsqrt(double), sinpi(double), cospi(double), erfinv(double);
double normcdf(double), normcdfinv(double), cyl_bessel_i0(double);

namespace ulpsweep_judge {

using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

inline float from_f16(u16 bits) { return __builtin_bit_cast(_Float16, bits); }
inline u16 to_f16(float value) { return __builtin_bit_cast(u16, _Float16(value)); }
inline u16 to_bf16(float value) { return (__float_as_uint(value) + 0x7fff + (__float_as_uint(value) >> 16 & 1)) >> 16; }

}  // namespace ulpsweep_judge
