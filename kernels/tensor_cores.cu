// A matrix product on the GPU's own matrix instructions. It is written to be plain, and not to be fast.
//
// A block of four warps computes 64 rows and 8 columns, and each instruction takes 32 bytes of every row. Counted in
// bytes, the operands lie alike in the registers for every format, and for `mma.sync` and `wgmma`.
// src/subject/cuda/tensor_cores.rs defines the macros that start with ULPSWEEP_.
#include "ulpsweep/launch.cuh"

#define TEXT_OF(word) #word
#define TEXT(word) TEXT_OF(word)
#define FACTORS "." TEXT(ULPSWEEP_TYPE) "." TEXT(ULPSWEEP_TYPE)

#if ULPSWEEP_IS_FLOAT
using Sum = float;
#define SUM ".f32"
#define IN_AND_OUT "+f"
#else
using Sum = int;
#define SUM ".s32"
#define IN_AND_OUT "+r"
#endif

// For floats, `wgmma` is told to negate neither factor. For those of 16 bits, it is also told not to transpose `b`.
#if !ULPSWEEP_IS_FLOAT
#define OPTIONS ""
#elif ULPSWEEP_BYTES == 2
#define OPTIONS ", 1, 1, 0"
#else
#define OPTIONS ", 1, 1"
#endif

using u64 = unsigned long long;

constexpr unsigned ELEMENTS_OF_WORD = 4 / ULPSWEEP_BYTES;

struct Product {
    const unsigned char* a;
    const unsigned char* b;
    Sum* out;
    u64 m, n, k;
};

// One register's elements of a row of `a` or of a column of `b`, from the place `first` on. Those past an edge are zero.
__device__ unsigned word_of(const Product& p, const unsigned char* line, u64 stride, bool exists, u64 first) {
    unsigned word = 0;
    for (unsigned byte = 0; byte < 4; ++byte) {
        const u64 place = first + byte / ULPSWEEP_BYTES;
        if (exists && place < p.k) word |= unsigned(line[place * stride * ULPSWEEP_BYTES + byte % ULPSWEEP_BYTES]) << 8 * byte;
    }
    // The instruction reads only the top 19 bits of an f32, and would take a NaN that has no payload there for an infinity.
    const bool is_nan = ULPSWEEP_BYTES == 4 && (word & 0x7fffffff) > 0x7f800000;
    return is_nan ? 0x7fc00000 : word;
}

#if ULPSWEEP_WGMMA
// `wgmma` reads `b` from shared memory. There the first 16 bytes of all 8 columns come first, and then their second 16.
__device__ void multiply_and_add(Sum (&sums)[4], const unsigned (&a)[4], const unsigned (&b)[2]) {
    alignas(128) __shared__ unsigned staged[2][32];
    __syncthreads();
    if (threadIdx.x < 32) staged[0][threadIdx.x] = b[0], staged[1][threadIdx.x] = b[1];
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    // A descriptor has the address, and then the distances between halves and between sets of columns, all over 16.
    const u64 descriptor = (__cvta_generic_to_shared(staged) & 0x3ffff) / 16 | u64(128 / 16) << 16 | u64(256 / 16) << 32;
    asm volatile(
        "{\n.reg .pred adds;\nsetp.ne.b32 adds, 1, 0;\nwgmma.fence.sync.aligned;\n"
        "wgmma.mma_async.sync.aligned.m64n8k" TEXT(ULPSWEEP_STEP) SUM FACTORS " {%0, %1, %2, %3}, {%4, %5, %6, %7}, %8, adds" OPTIONS ";\n"
        "wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;\n}"
        : IN_AND_OUT(sums[0]), IN_AND_OUT(sums[1]), IN_AND_OUT(sums[2]), IN_AND_OUT(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor)
        : "memory");
}
#else
__device__ void multiply_and_add(Sum (&sums)[4], const unsigned (&a)[4], const unsigned (&b)[2]) {
    asm volatile("mma.sync.aligned.m16n8k" TEXT(ULPSWEEP_STEP) ".row.col" SUM FACTORS SUM
                 " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : IN_AND_OUT(sums[0]), IN_AND_OUT(sums[1]), IN_AND_OUT(sums[2]), IN_AND_OUT(sums[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}
#endif

ULPSWEEP_KERNEL(ulpsweep_product, Product, __launch_bounds__(128)) {
    // Four neighbouring threads share two rows of `a` and one column of `b`.
    const unsigned line = threadIdx.x % 32 / 4, part = threadIdx.x % 4;
    const unsigned blocks_across = (p.n + 7) / 8;
    const u64 first_row = u64(blockIdx.x / blocks_across) * 64 + threadIdx.x / 32 * 16 + line;
    const u64 first_column = u64(blockIdx.x % blocks_across) * 8;

    Sum sums[4] = {};
    for (u64 step = 0; step < p.k; step += ULPSWEEP_STEP) {
        unsigned a[4], b[2];
#pragma unroll
        for (unsigned half = 0; half < 2; ++half) {
            const u64 place = step + half * ULPSWEEP_STEP / 2 + part * ELEMENTS_OF_WORD;
            const auto of_row = [&](u64 row) { return word_of(p, p.a + row * p.k * ULPSWEEP_BYTES, 1, row < p.m, place); };
            a[2 * half] = of_row(first_row), a[2 * half + 1] = of_row(first_row + 8);
            b[half] = word_of(p, p.b + (first_column + line) * ULPSWEEP_BYTES, p.n, first_column + line < p.n, place);
        }
        multiply_and_add(sums, a, b);
    }
#pragma unroll
    for (unsigned at = 0; at < 4; ++at) {
        const u64 row = first_row + at / 2 * 8, column = first_column + 2 * part + at % 2;
        if (row < p.m && column < p.n) p.out[row * p.n + column] = sums[at];
    }
}
