// Hand-made half atomics for `--atomic`. Those whose comment names no fault are sound.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>

// The module's own kernels use these names too.
struct Params {};
enum class Op { Sum };
#define BLOCK_THREADS 7
__device__ inline uint16_t to_bits(__half value) { return __half_as_ushort(value); }
__device__ inline uint16_t to_bits(__nv_bfloat16 value) { return __bfloat16_as_ushort(value); }

template <class T>
__device__ T from_bits(uint16_t bits) {
    return reinterpret_cast<T&>(bits);
}

// Swaps the word that holds the cell, and gives up after so many tries.
template <class T, class Change>
__device__ T update(T* cell, Change change, unsigned tries = ~0u) {
    const unsigned shift = 8 * (reinterpret_cast<uintptr_t>(cell) & 2);
    unsigned* const word = reinterpret_cast<unsigned*>(cell - shift / 16);
    unsigned seen = *word, guess;
    do {
        guess = seen;
        const unsigned bits = to_bits(change(from_bits<T>(guess >> shift)));
        seen = atomicCAS(word, guess, (guess & ~(0xffffu << shift)) | bits << shift);
    } while (seen != guess && --tries);
    return from_bits<T>(guess >> shift);
}

template <class T> __device__ T swap_add(T* p, T b) { return update(p, [=](T a) { return T(float(a) + float(b)); }); }
template <class T> __device__ T swap_max(T* p, T b) { return update(p, [=](T a) { return __hmax(a, b); }); }
template <class T> __device__ T swap_minimum(T* p, T b) { return update(p, [=](T a) { return __hmin_nan(a, b); }); }

// It does not write where the cell is already as great.
template <class T>
__device__ T shy_max(T* p, T b) {
    const T seen = *p;
    return float(seen) >= float(b) ? seen : swap_max(p, b);
}

template <class Pair>
__device__ Pair swap_max2(Pair* p, Pair b) {
    return Pair(swap_max(&p->x, b.x), swap_max(&p->y, b.y));
}

// Its fault is to compare the bits as signed integers, which puts negative numbers in reverse order.
template <class T>
__device__ T integer_max(T* p, T b) {
    return update(p, [=](T a) { return int16_t(to_bits(a)) < int16_t(to_bits(b)) ? b : a; });
}

// The fault of these two is not to try again when a rival has come between.
template <class T> __device__ T hasty_max(T* p, T b) { return update(p, [=](T a) { return __hmax(a, b); }, 1); }
template <class T> __device__ T hasty_add(T* p, T b) { return update(p, [=](T a) { return a + b; }, 1); }

// Its fault is that only the low lane is atomic.
__device__ inline __half2 half_atomic_add2(__half2* p, __half2 b) {
    return __half2(atomicAdd(&p->x, b.x), hasty_add(&p->y, b.y));
}

// Its fault is to add a pair of halves as one f32 word.
__device__ inline float word_add(__half2* p, __half2 b) {
    return atomicAdd(reinterpret_cast<float*>(p), reinterpret_cast<float&>(b));
}

// Its fault is to add +0 to the neighbour, which turns -0 into +0.
__device__ inline __half padded_add(__half* p, __half b) {
    const bool is_high = reinterpret_cast<uintptr_t>(p) & 2;
    const __half zero = __ushort_as_half(0);
    const __half2 old = atomicAdd(reinterpret_cast<__half2*>(p - is_high), is_high ? __half2(zero, b) : __half2(b, zero));
    return is_high ? old.y : old.x;
}

// Its fault is to store back the neighbour that it read at first, which undoes a rival's work on that.
__device__ inline __half stale_add(__half* p, __half b) {
    volatile uint16_t* const neighbour = reinterpret_cast<uint16_t*>(reinterpret_cast<uintptr_t>(p) ^ 2);
    const uint16_t kept = *neighbour;
    const __half old = atomicAdd(p, b);
    *neighbour = kept;
    return old;
}

// It stops the GPU at any operand that is not finite.
__device__ inline __half2 finite_add2(__half2* p, __half2 b) {
    const __half2 old = atomicAdd(p, b);
    if (!isfinite(float(old.x) + float(old.y) + float(b.x) + float(b.y))) __trap();
    return old;
}
