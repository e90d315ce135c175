// Launchers for `--cuda-launch`. `map` is sound, and each of the others has the fault that its comment names.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cstdint>
#include <stdexcept>

struct Negate {
    template <class T> __device__ T operator()(T a) const { return T(-float(a)); }
};
struct Exp {
    __device__ float operator()(float a) const { return expf(a); }
};
struct Add {
    template <class T> __device__ T operator()(T a, T b) const { return T(float(a) + float(b)); }
};
struct Less {
    template <class T> __device__ bool operator()(T a, T b) const { return float(a) < float(b); }
};
struct Fma {
    __device__ __half operator()(__half a, __half b, __half c) const { return __hfma(a, b, c); }
    __device__ float operator()(float a, float b, float c) const { return fmaf(a, b, c); }
};
struct Convert {
    template <class T> __device__ T operator()(T a) const { return a; }
};
// This stops the GPU at any operand that is not finite.
struct FiniteAdd {
    __device__ __half operator()(__half a, __half b) const {
        if (!isfinite(float(a)) || !isfinite(float(b))) __trap();
        return a + b;
    }
};

template <class Op, class Out, class... In>
__global__ void map_kernel(int64_t n, Out* out, const In*... in) {
    const int64_t i = blockIdx.x * 256ll + threadIdx.x;
    if (i < n) out[i] = Out(Op{}(in[i]...));
}

template <class Op, class Out, class... In>
void map(cudaStream_t stream, int64_t n, Out* out, In*... in) {
    if (n > 0) map_kernel<Op, Out, In...><<<(n + 255) / 256, 256, 0, stream>>>(n, out, in...);
}

// It rounds the length up to whole blocks.
inline void unbounded(cudaStream_t stream, int64_t n, __half* out, __half* a) {
    map<Negate>(stream, (n + 255) / 256 * 256, out, a);
}

// It uses its operand as scratch memory.
inline void spoils_operand(cudaStream_t stream, int64_t n, __half* out, __half* a) {
    map<Negate>(stream, n, out, a);
    map<Negate>(stream, n, a, a);
}

__global__ void pairs_kernel(__half2* out, const __half2* a, int64_t n) {
    const int64_t i = blockIdx.x * 256ll + threadIdx.x;
    if (i < n / 2) out[i] = __hneg2(a[i]);
}

// It loads pairs, wherever the array starts.
inline void assumes_alignment(cudaStream_t stream, int64_t n, __half* out, __half* a) {
    pairs_kernel<<<(n + 255) / 256, 256, 0, stream>>>((__half2*)out, (__half2*)a, n);
    map<Negate>(stream, n % 2, out + n - 1, a + n - 1);
}

// It asks for more threads than a block can have.
inline void too_wide(cudaStream_t stream, int64_t n, __half* out, __half* a) {
    map_kernel<Negate, __half, __half><<<1, 2048, 0, stream>>>(n, out, a);
}

// It refuses some lengths.
inline void throws(cudaStream_t stream, int64_t n, __half* out, __half* a) {
    if (n % 8) throw std::invalid_argument("n must be a multiple of 8");
    map<Negate>(stream, n, out, a);
}

// It launches on the default stream.
inline void ignores_stream(cudaStream_t, int64_t n, __half* out, __half* a) { map<Negate>(0, n, out, a); }

__global__ void pause_kernel() {
    for (const long long start = clock64(); clock64() - start < 4000000;) {}
}

// It works on a stream of its own, which waits for the caller's. Unless `joins`, the caller's does not wait in turn.
inline void forks(cudaStream_t stream, int64_t n, __half* out, __half* a, bool joins) {
    cudaStream_t side;
    cudaEvent_t event;
    cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
    cudaEventCreate(&event);
    cudaEventRecord(event, stream);
    cudaStreamWaitEvent(side, event);
    pause_kernel<<<1, 1, 0, side>>>();
    map<Negate>(side, n, out, a);
    cudaEventRecord(event, side);
    if (joins) cudaStreamWaitEvent(stream, event);
    cudaEventDestroy(event);
    cudaStreamDestroy(side);
}

__global__ void int_index_kernel(int64_t n, __half* out, const __half* a) {
    const int i = blockIdx.x * 256 + threadIdx.x;
    if (i < n) out[i] = __hneg(a[i]);
}

// Its index overflows in an array of more than 2^31 elements.
inline void int_index(cudaStream_t stream, int64_t n, __half* out, __half* a) {
    int_index_kernel<<<(n + 255) / 256, 256, 0, stream>>>(n, out, a);
}
