// Uses the standard library as device code does. NVRTC and nvcc must both take it, and compute the same.
#include <assert.h>
#include <cuda.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <cuda_runtime_api.h>
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <limits>
#include <type_traits>
#include <utility>

template <class T> using Limits = std::numeric_limits<T>;
static_assert(Limits<float>::max() == 0x1.fffffep127f && Limits<float>::lowest() == -FLT_MAX && FLT_MIN == 0x1p-126f);
static_assert(Limits<float>::epsilon() == 0x1p-23f && Limits<float>::denorm_min() == 0x1p-149f);
static_assert(Limits<double>::max() == 0x1.fffffffffffffp1023 && Limits<const double>::min() == 0x1p-1022);
static_assert(Limits<double>::epsilon() == 0x1p-52 && Limits<double>::denorm_min() == 0x1p-1074);
static_assert(Limits<float>::infinity() > FLT_MAX && -INFINITY < -DBL_MAX && Limits<float>::digits == 24);
static_assert(Limits<int8_t>::min() == -128 && Limits<uint16_t>::max() == UINT16_MAX && Limits<bool>::max());
static_assert(Limits<int64_t>::min() == INT64_MIN && Limits<uint64_t>::max() == UINT64_C(18446744073709551615));
static_assert(Limits<int>::digits == 31 && Limits<uint64_t>::digits10 == 19 && !Limits<__half>::is_specialized);
static_assert(sizeof(std::uintptr_t) == sizeof(void*) && INT32_MAX == 2147483647 && CHAR_BIT == 8);
static_assert(std::is_same_v<std::decay_t<const int (&)[2]>, const int*> && std::is_pointer<int* const>::value);
static_assert(std::is_same_v<std::common_type_t<int, float, char>, float> && !std::is_floating_point_v<__half>);
static_assert(std::is_same_v<std::make_unsigned_t<int32_t>, std::uint32_t> && std::is_unsigned_v<bool>);
static_assert(std::is_signed_v<const float> && !std::is_signed_v<__half> && std::is_convertible_v<__half, float>);
static_assert(std::min({3, 1, 2}) == 1 && std::max<int64_t>(1, 2) == 2 && std::clamp(9, 1, 5) == 5);

constexpr float SCALE = M_2_SQRTPI * M_SQRT1_2;

template <class T, std::enable_if_t<std::is_floating_point<T>::value, int> = 0>
__host__ __device__ uint32_t bits_of(T value) {
    uint32_t bits;
    const float narrow = value;
    std::memcpy(&bits, &narrow, sizeof bits);
    // Which NaN comes out is the compiler's choice.
    return std::isnan(narrow) ? 1 : bits;
}

// A hash of many results, so that one sweep compares them all.
__device__ uint16_t everything(__half operand) {
    const float x = operand;
    static_assert(sizeof(std::exp(x)) == 4 && sizeof(std::exp(1)) == 8 && sizeof(std::pow(x, 2.0)) == 8);
    static_assert(sizeof(std::abs(x)) == 4 && sizeof(fmax(x, 0.0)) == 8 && sizeof(std::fma(x, x, 1)) == 8);
    assert(std::isnan(x) || std::isinf(x) || std::abs(x) <= 65504);
    std::pair<float, float> ordered{x, 1.5f};
    if (ordered.second < ordered.first) ordered.first = ordered.second;
    const std::array<double, 24> results = {
        std::exp(x),        std::log1p(x),      std::tanh(x * SCALE),       std::erfc(x * M_SQRT1_2),
        std::pow(x, 3),     std::pow(x, x),     std::pow(x, 0.3),           std::sqrt(std::abs(x)),
        std::min(x, 0.0f),  std::min(0.0f, x),  std::max(x, -0.0f),         std::max(-0.0f, x),
        min(x, 1.0f),       std::fmax(x, 0),    std::clamp(x, -1.0f, 2.0f), std::copysign(1.0f, NAN),
        std::ldexp(x, 3),   std::round(x),      std::atan2(x, 2),           std::fmod(x, float(M_PI)),
        double(std::isfinite(x)), double(std::signbit(x)), ordered.first, x == -INFINITY ? M_E * M_LN2 : M_LOG2E,
    };
    uint32_t hash = 0;
    for (const double result : results) hash = (hash ^ bits_of(result)) * 0x9e3779b1u, hash ^= hash >> 15;
    // This is never a NaN, which would match any other.
    return hash >> 18;
}

__global__ void everything_kernel(__half* out, const __half* in, size_t n) {
    const std::size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = __ushort_as_half(everything(in[i]));
}

__host__ void launch_everything(__half* out, const __half* in, size_t n) {
    everything_kernel<<<dim3((n + 127) / 128), dim3(128)>>>(out, in, n);
    const cudaError_t status = cudaGetLastError();
    if (status != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(status));
        std::exit(EXIT_FAILURE);
    }
}
