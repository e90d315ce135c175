// What the built-in subjects need beyond CUDA's own functions.
#pragma once

#include "ulpsweep/special.cuh"

namespace ulpsweep {

template <class T>
__device__ unsigned short to_bits(T value) {
    unsigned short bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

// Composite ops in float, arranged so that nothing overflows or cancels on the way.

__device__ inline float sigmoid(float x) {
    const float tail = expf(-fabsf(x));
    return (x < 0 ? tail : 1.0f) / (1.0f + tail);
}

__device__ inline float softplus(float x) { return fmaxf(x, 0.0f) + log1pf(expf(-fabsf(x))); }

// At -inf the gate is zero, and the product must be its limit, not NaN.
__device__ inline float gated(float x, float gate) { return isinf(x) && x < 0 ? -0.0f : x * gate; }

__device__ inline float silu(float x) { return gated(x, sigmoid(x)); }
__device__ inline float gelu(float x) { return gated(x, normcdff(x)); }
__device__ inline float mish(float x) { return gated(x, tanhf(softplus(x))); }

__device__ inline float gelu_tanh(float x) {
    const float sqrt_8_over_pi = 1.5957691216f;
    return gated(x, sigmoid(sqrt_8_over_pi * (x + 0.044715f * x * x * x)));
}

__device__ inline float quick_gelu(float x) { return gated(x, sigmoid(1.702f * x)); }
__device__ inline float selu(float x) { return x > 0 ? 1.0507009874f * x : 1.7580993408f * expm1f(x); }
__device__ inline float hardsigmoid(float x) { return x <= -3 ? 0.0f : x >= 3 ? 1.0f : (x + 3) / 6; }
__device__ inline float hardswish(float x) { return gated(x, hardsigmoid(x)); }
__device__ inline float softsign(float x) { return isinf(x) ? copysignf(1.0f, x) : x / (1 + fabsf(x)); }

// The sum cancels where the result is near zero, so there it is done in double.
__device__ inline float logaddexp(float a, float b) {
    const float greater = fmaxf(a, b);
    const float sum = greater + log1pf(expf(a == b ? 0.0f : -fabsf(a - b)));
    if (!(fabsf(sum) < 0.125f * fabsf(greater)) && !(fabsf(sum) < 1e-30f)) return sum;
    return greater + log1p(exp(-fabs(double(a) - double(b))));
}

__device__ inline float floored_mod(float a, float b) {
    const float rest = fmodf(a, b);
    return rest == 0 ? copysignf(0, b) : (rest < 0) == (b < 0) ? rest : rest + b;
}

// Rounding down, unlike rounding to nearest, never reaches the next integer.
__device__ inline float floor_divide(float a, float b) {
    if (isinf(b) && isfinite(a) && a != 0) return (a < 0) == (b < 0) ? 0.0f : -1.0f;
    return floorf(__fdiv_rd(a, b));
}

// Ops on bits that CUDA has only for float, whose NaNs lose their sign on the way there.

template <class T>
__device__ T from_bits(unsigned short bits) {
    T value;
    memcpy(static_cast<void*>(&value), &bits, sizeof bits);
    return value;
}

template <class T>
__device__ T copysign(T a, T b) {
    return from_bits<T>((to_bits(a) & 0x7fff) | (to_bits(b) & 0x8000));
}

template <class T>
__device__ T nextafter(T a, T b) {
    if (__hisnan(a) || __hisnan(b)) return a + b;
    if (a == b) return b;
    if (a == T(0.0f)) return copysign(from_bits<T>(1), b);
    return from_bits<T>(to_bits(a) + ((a < b) == (a > T(0.0f)) ? 1 : -1));
}

// Conversions that clamp, which the headers offer only for fp8. They give raw bits.

#define ULPSWEEP_SATURATING(name, instruction)           \
    __device__ inline unsigned short name(float x) {     \
        unsigned short bits;                             \
        asm(instruction " %0, %1;" : "=h"(bits) : "f"(x)); \
        return bits;                                     \
    }
ULPSWEEP_SATURATING(f16_satfinite_rn, "cvt.rn.satfinite.f16.f32")
ULPSWEEP_SATURATING(f16_satfinite_rz, "cvt.rz.satfinite.f16.f32")
ULPSWEEP_SATURATING(bf16_satfinite_rn, "cvt.rn.satfinite.bf16.f32")
ULPSWEEP_SATURATING(bf16_satfinite_rz, "cvt.rz.satfinite.bf16.f32")
#undef ULPSWEEP_SATURATING

// Approximate instructions that have no intrinsic.

#define ULPSWEEP_APPROX(name, instruction)               \
    __device__ inline float name(float x) {              \
        asm(instruction " %0, %0;" : "+f"(x));           \
        return x;                                        \
    }
ULPSWEEP_APPROX(sqrt_approx, "sqrt.approx.f32")
ULPSWEEP_APPROX(rsqrt_approx, "rsqrt.approx.f32")
ULPSWEEP_APPROX(rcp_approx, "rcp.approx.f32")
ULPSWEEP_APPROX(tanh_approx, "tanh.approx.f32")
ULPSWEEP_APPROX(exp2_approx, "ex2.approx.f32")
ULPSWEEP_APPROX(exp2_flushing, "ex2.approx.ftz.f32")
#undef ULPSWEEP_APPROX

#ifdef __CUDA_FP16_H__
__device__ inline __half exp2_approx(__half x) {
    unsigned short bits = to_bits(x);
    asm("ex2.approx.f16 %0, %0;" : "+h"(bits));
    return __ushort_as_half(bits);
}
#endif

#ifdef __CUDA_BF16_H__
__device__ inline __nv_bfloat16 exp2_approx(__nv_bfloat16 x) {
#if __CUDA_ARCH__ >= 900
    unsigned short bits = to_bits(x);
    asm("ex2.approx.ftz.bf16 %0, %0;" : "+h"(bits));
    return __ushort_as_bfloat16(bits);
#else
    return exp2_flushing(x);
#endif
}
#endif

}  // namespace ulpsweep
