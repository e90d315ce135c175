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

inline float directed_fma(int direction, float a, float b, float c) {
    fesetround(direction);
    // These keep the compiler from moving the arithmetic out from between the two changes of direction.
    volatile float first = a;
    volatile float sum = fmaf(first, b, c);
    fesetround(FE_TONEAREST);
    return sum;
}
inline float __fmaf_rd(float a, float b, float c) { return directed_fma(FE_DOWNWARD, a, b, c); }
inline float __fmaf_ru(float a, float b, float c) { return directed_fma(FE_UPWARD, a, b, c); }

// The test uses no op that calls these, so they need no bodies.
double rsqrt(double), sinpi(double), cospi(double), erfinv(double), erfcx(double);
double normcdf(double), normcdfinv(double), cyl_bessel_i0(double);

namespace ulpsweep_judge {

using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

inline float from_f16(u16 bits) { return __builtin_bit_cast(_Float16, bits); }
inline u16 to_f16(float value) { return __builtin_bit_cast(u16, _Float16(value)); }

}  // namespace ulpsweep_judge
