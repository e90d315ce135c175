// Runs many instances of a two-thread litmus test at once, and counts their outcomes. No thread waits.
#include <cuda/atomic>

#include "ulpsweep/launch.cuh"

// These mirror the enums of src/modules/atomics/litmus/.
enum class Access { Nothing, StoreX, StoreY, LoadX, LoadY, SwapY, TakeY };
enum class Ordering { Relaxed, ReleaseAcquire, SeqCst, Fences, Threadfence, Paused };

struct Params {
    unsigned* memory;  // zeroed: each instance's x, its y, and what each of its two threads saw
    unsigned long long* counts;  // by outcome; the fifth counts instances that gave none of the four
    unsigned round;
    unsigned system;  // whether the scope is the system, and not the device
};

constexpr unsigned INSTANCES = ULPSWEEP_INSTANCES;
constexpr unsigned RAN = 4, NONSENSE = 8;
// The gap of Ordering::Paused: time for a store to cross the chip, and a small part of a launch.
constexpr unsigned PAUSE_NS = 1000;

__device__ constexpr bool is_load(Access access) {
    return access == Access::LoadX || access == Access::LoadY || access == Access::TakeY;
}

// `first` says which of a thread's two accesses it is. A load gives its value, and a store 0.
template <Access access, bool first, Ordering ordering, cuda::thread_scope scope>
__device__ __forceinline__ unsigned perform(unsigned* x, unsigned* y) {
    [[maybe_unused]] unsigned* const cell = access == Access::StoreX || access == Access::LoadX ? x : y;
    constexpr bool paired = ordering == Ordering::ReleaseAcquire;
    [[maybe_unused]] constexpr cuda::memory_order order =
        ordering == Ordering::SeqCst           ? cuda::memory_order_seq_cst
        : paired && first && is_load(access)   ? cuda::memory_order_acquire
        : paired && !first && !is_load(access) ? cuda::memory_order_release
                                               : cuda::memory_order_relaxed;
    if constexpr (access == Access::Nothing) {
        return 0;
    } else if constexpr (access == Access::SwapY || access == Access::TakeY) {
        constexpr unsigned value = access == Access::SwapY;
        unsigned old;
        if constexpr (ordering != Ordering::Threadfence) old = cuda::atomic_ref<unsigned, scope>(*cell).exchange(value, order);
        else if constexpr (scope == cuda::thread_scope_system) old = atomicExch_system(cell, value);
        else old = atomicExch(cell, value);
        return is_load(access) ? old : 0;
    } else if constexpr (ordering == Ordering::Threadfence) {
        if constexpr (is_load(access)) return *static_cast<volatile unsigned*>(cell);
        else return *static_cast<volatile unsigned*>(cell) = 1, 0;
    } else {
        if constexpr (is_load(access)) return cuda::atomic_ref<unsigned, scope>(*cell).load(order);
        else return cuda::atomic_ref<unsigned, scope>(*cell).store(1, order), 0;
    }
}

// Within its own block's scope, a load may be served by the first-level cache, and cannot be merged with another.
__device__ __forceinline__ unsigned cached_load(unsigned* cell) {
    return cuda::atomic_ref<unsigned, cuda::thread_scope_block>(*cell).load(cuda::memory_order_relaxed);
}

// One thread's part. It gives RAN, with the values that it loaded in the low bits, the later one lowest.
template <Access one, Access two, Ordering ordering, cuda::thread_scope scope>
__device__ __forceinline__ unsigned play(unsigned* x, unsigned* y) {
    // A message is read from a cache that may hold its old value. Only an acquire clears that.
    constexpr bool reads_message = (one == Access::LoadY || one == Access::TakeY) && two == Access::LoadX;
    if constexpr (reads_message) {
        if (cached_load(x) > 1) return NONSENSE;
    }
    const unsigned early = perform<one, true, ordering, scope>(x, y);
    if constexpr (ordering == Ordering::Fences) {
        // The weakest fence that orders the two.
        constexpr cuda::memory_order order =
            is_load(one) ? (is_load(two) ? cuda::memory_order_acquire : cuda::memory_order_acq_rel)
                         : (is_load(two) ? cuda::memory_order_seq_cst : cuda::memory_order_release);
        cuda::atomic_thread_fence(order, scope);
    } else if constexpr (ordering == Ordering::Threadfence) {
        if constexpr (scope == cuda::thread_scope_system) __threadfence_system();
        else __threadfence();
    } else if constexpr (ordering == Ordering::Paused && two != Access::Nothing) {
        // The test makes the pause wait for the first load's value. It holds unless the memory is corrupt.
        if (early <= 1) __nanosleep(PAUSE_NS);
    }
    const unsigned late = reads_message ? cached_load(x) : perform<two, false, ordering, scope>(x, y);
    return (early | late) > 1 ? NONSENSE : RAN | early << is_load(two) | late;
}

// An odd multiplier permutes the instances, since their count is a power of two.
__device__ unsigned shuffled(unsigned index, unsigned seed) {
    return (index * (seed * 0x9e3779b9 >> 7 | 1) + seed) % INSTANCES;
}

// Each thread plays the first part of one instance and the second part of another. Partners and addresses
// change with the round, and the scattered accesses are the load on the memory system that lets one
// overtake another.
template <Access a1, Access a2, Access b1, Access b2, Ordering ordering, cuda::thread_scope scope>
__device__ __forceinline__ void race(const Params& p) {
    const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x, other = shuffled(thread, 3 * p.round + 1);
    const auto x = [&](unsigned instance) { return p.memory + shuffled(instance, p.round % 2 * (3 * p.round + 2)); };
    const auto y = [&](unsigned instance) { return p.memory + INSTANCES + shuffled(instance, p.round / 2 % 2 * (3 * p.round + 3)); };
    // In some rounds half of the warps take their parts in the other order.
    const unsigned swapped = p.round / 4 % 2 & thread / 32;
    unsigned seen[2];
    if (swapped) {
        seen[1] = play<b1, b2, ordering, scope>(x(other), y(other));
        seen[0] = play<a1, a2, ordering, scope>(x(thread), y(thread));
    } else {
        seen[0] = play<a1, a2, ordering, scope>(x(thread), y(thread));
        seen[1] = play<b1, b2, ordering, scope>(x(other), y(other));
    }
    // An outcome is the test's two loaded values, the first thread's first.
    p.memory[2 * INSTANCES + thread] = seen[0] & RAN ? RAN | (seen[0] & 3) << (is_load(b1) + is_load(b2)) : seen[0];
    p.memory[3 * INSTANCES + other] = seen[1];
}

ULPSWEEP_KERNEL(count_outcomes, Params) {
    const unsigned instance = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned a = p.memory[2 * INSTANCES + instance], b = p.memory[3 * INSTANCES + instance];
    const unsigned outcome = a & b & RAN ? (a | b) & 3 : 4;
    for (unsigned each = 0; each < 5; each++) {
        const unsigned long long count = __syncthreads_count(outcome == each);
        if (threadIdx.x == 0 && count > 0) atomicAdd(p.counts + each, count);
    }
}

#define SCENARIO(test, ordering, a1, a2, b1, b2)                                                                   \
    ULPSWEEP_KERNEL(test##_##ordering, Params) {                                                                   \
        using A = Access;                                                                                          \
        if (p.system) race<A::a1, A::a2, A::b1, A::b2, Ordering::ordering, cuda::thread_scope_system>(p);          \
        else race<A::a1, A::a2, A::b1, A::b2, Ordering::ordering, cuda::thread_scope_device>(p);                   \
    }
#include "ulpsweep/scenarios.h"
