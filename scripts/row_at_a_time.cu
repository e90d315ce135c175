// The baseline of libcu++'s half tests: one launch and one managed buffer for each row, checked by one
// host thread. Prints the seconds that all 65,536 rows of f16 add would take, scaled from 256.
#include <cuda_fp16.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

constexpr int patterns = 1 << 16;
constexpr int rows = 256;

__host__ __device__ __half add(unsigned short a, unsigned short b) {
    return __half(__half_raw{a}) + __half(__half_raw{b});
}

__global__ void row(unsigned short a, __half* out) {
    const int b = blockIdx.x * blockDim.x + threadIdx.x;
    out[b] = add(a, b);
}

void require(cudaError_t status) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
    std::exit(1);
}

int differing_in_row(unsigned short a) {
    __half* out;
    require(cudaMallocManaged(&out, patterns * sizeof *out));
    row<<<patterns / 256, 256>>>(a, out);
    require(cudaDeviceSynchronize());
    int differing = 0;
    for (int b = 0; b < patterns; ++b) {
        const __half want = add(a, b);
        differing += __half_raw(out[b]).x != __half_raw(want).x && !(__hisnan(out[b]) && __hisnan(want));
    }
    require(cudaFree(out));
    return differing;
}

int main() {
    int differing = differing_in_row(0);
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < rows; ++i) differing += differing_in_row(i * (patterns / rows));
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::printf("%f\n", elapsed.count() * patterns / rows);
    return differing != 0;
}
