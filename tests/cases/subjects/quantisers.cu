// Block quantisers as people write them, with one thread for each block. A template argument plants one fault.
#include <cstdint>
#include <cstring>
#include <cuda_fp4.h>
#include <cuda_fp8.h>

enum Fault { sound, misses_last, drops_tail, overruns, ignores_stream, changes_input, skips_zeros, skips_zero_sums, underruns_input };

template <class T>
__host__ __device__ float greatest(const T* block, int length) {
    float most = 0;
    for (int i = 0; i < length; i++) {
        const float own = fabsf(float(block[i]));
        if (own > most || own != own) most = own;
    }
    return most;
}

// MX's floor recipe, with e4m3 elements.
template <Fault fault, class T>
__host__ __device__ void mx_block(T* a, uint8_t* scales, uint8_t* out, int64_t block, int64_t blocks) {
    float sum = 0;
    for (int i = 0; i < 32; i++) sum += float(a[32 * block + i]);
    const bool is_empty = fault == skips_zero_sums && sum == 0;
    const float most = is_empty ? 0 : greatest(a + 32 * block, fault == misses_last ? 31 : 32);
    uint32_t bits;
    memcpy(&bits, &most, sizeof bits);
    const int scale = most != most ? 255 : max(int(bits >> 23) - 8, 0);
    if (fault != skips_zeros || most != 0) scales[block] = scale;
    for (int64_t i = 32 * block; i < 32 * block + 32; i++)
        out[i] = __nv_cvt_float_to_fp8(ldexpf(float(a[i]), 127 - scale), __NV_SATFINITE, __NV_E4M3);
    if (fault == changes_input && block == blocks / 2) a[32 * block + 5] = T(-77.0f);
    if (fault == overruns && block == blocks - 1) scales[blocks] = ~scales[blocks];
    if (fault == underruns_input && block == 0) a[-1] = T(-77.0f);
}

template <Fault fault, class T>
__global__ void mx_kernel(T* a, uint8_t* scales, uint8_t* out, int64_t blocks) {
    const int64_t block = blockIdx.x * int64_t(blockDim.x) + threadIdx.x;
    if (block < blocks) mx_block<fault>(a, scales, out, block, blocks);
}

// This is for a mock driver, whose memory is the host's.
template <Fault fault, class T>
void mx_on_host(T* a, uint8_t* scales, uint8_t* out, int64_t n) {
    for (int64_t block = 0; block < n / 32; block++) mx_block<fault>(a, scales, out, block, n / 32);
}

template <Fault fault, class T>
void mx(T* a, uint8_t* scales, uint8_t* out, int64_t n, cudaStream_t stream) {
    const int64_t blocks = n / 32;
    if (fault == ignores_stream) stream = 0;
    mx_kernel<fault><<<(blocks + (fault == drops_tail ? 0 : 255)) / 256, 256, 0, stream>>>(a, scales, out, blocks);
}

template <class T>
__global__ void nvfp4_kernel(const T* a, uint8_t* scales, uint8_t* packed, int64_t blocks) {
    const int64_t block = blockIdx.x * int64_t(blockDim.x) + threadIdx.x;
    if (block >= blocks) return;
    const __nv_fp8_e4m3 scale(greatest(a + 16 * block, 16) / 6);
    scales[block] = scale.__x;
    for (int64_t i = 8 * block; i < 8 * block + 8; i++) {
        const float2 pair{float(a[2 * i]) / float(scale), float(a[2 * i + 1]) / float(scale)};
        packed[i] = __nv_cvt_float2_to_fp4x2(pair, __NV_E2M1, cudaRoundNearest);
    }
}

template <class T>
void nvfp4(const T* a, uint8_t* scales, uint8_t* packed, int64_t n, cudaStream_t stream) {
    nvfp4_kernel<<<(n / 16 + 255) / 256, 256, 0, stream>>>(a, scales, packed, n / 16);
}

// Absmax with a floor, for blocks of any length. Its codes are int8 or e4m3, by the type of `out`.
template <Fault fault, class T, class Code>
__host__ __device__ void absmax_block(const T* a, float* scale, Code* out, int length, float least) {
    constexpr bool is_int8 = Code(-1) < 0;
    const float most = greatest(a, fault == misses_last ? length - 1 : length);
    const float own = (most < least ? least : most) * (1 / (is_int8 ? 127.0f : 448.0f));
    if (fault != skips_zeros || most != 0) *scale = own;
    for (int i = 0; i < length; i++) {
        const float value = float(a[i]) * (1 / own);
        if constexpr (is_int8) out[i] = Code(rintf(fminf(fmaxf(value, -128), 127)));
        else out[i] = __nv_cvt_float_to_fp8(value, __NV_SATFINITE, __NV_E4M3);
    }
}

template <Fault fault, class T, class Code>
__global__ void absmax_kernel(const T* a, float* scales, Code* out, int64_t blocks, int length, float least) {
    const int64_t block = blockIdx.x * int64_t(blockDim.x) + threadIdx.x;
    if (block < blocks) absmax_block<fault>(a + block * length, scales + block, out + block * length, length, least);
}

template <Fault fault, class T, class Code>
void absmax(const T* a, float* scales, Code* out, int64_t n, int length, float least, cudaStream_t stream) {
    absmax_kernel<fault><<<(n / length + 31) / 32, 32, 0, stream>>>(a, scales, out, n / length, length, least);
}

template <Fault fault, class T, class Code>
void absmax_on_host(const T* a, float* scales, Code* out, int64_t n, int length, float least, cudaStream_t) {
    for (int64_t at = 0; at < n; at += length) absmax_block<fault>(a + at, scales + at / length, out + at, length, least);
}
