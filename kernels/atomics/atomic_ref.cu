// Contention through cuda::atomic_ref. The order is a run-time value, on which libcu++ switches to the
// same instructions as for a constant.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cuda/atomic>

#include "ulpsweep/contention.cuh"

using F16 = __half;
using Bf16 = __nv_bfloat16;

// Not every order suits a load, a store or a failed compare-and-swap: each takes its part.
struct Orders {
    cuda::memory_order update, load, store;
};

// By Order.
__constant__ Orders orders[] = {
    {cuda::memory_order_relaxed, cuda::memory_order_relaxed, cuda::memory_order_relaxed},
    {cuda::memory_order_consume, cuda::memory_order_consume, cuda::memory_order_relaxed},
    {cuda::memory_order_acquire, cuda::memory_order_acquire, cuda::memory_order_relaxed},
    {cuda::memory_order_release, cuda::memory_order_relaxed, cuda::memory_order_release},
    {cuda::memory_order_acq_rel, cuda::memory_order_acquire, cuda::memory_order_release},
    {cuda::memory_order_seq_cst, cuda::memory_order_seq_cst, cuda::memory_order_seq_cst},
};

template <class T, Scope scope>
struct Api {
    static constexpr bool has_scope = true;
    using Ref = cuda::atomic_ref<T, scope == Scope::Thread   ? cuda::thread_scope_thread
                                    : scope == Scope::Block  ? cuda::thread_scope_block
                                    : scope == Scope::Device ? cuda::thread_scope_device
                                                             : cuda::thread_scope_system>;
    using Difference = cuda::std::conditional_t<cuda::std::is_pointer<T>::value, cuda::std::ptrdiff_t, T>;

    template <Op op>
    static __device__ __forceinline__ T apply(T* cell, Bits operand, Order order) {
        const Ref ref(*cell);
        [[maybe_unused]] const T value = from_bits<T>(operand);
        const Orders m = orders[unsigned(order)];
        if constexpr (op == Op::Add) return ref.fetch_add(from_bits<Difference>(operand), m.update);
        else if constexpr (op == Op::Sub) return ref.fetch_sub(from_bits<Difference>(operand), m.update);
        else if constexpr (op == Op::And) return ref.fetch_and(value, m.update);
        else if constexpr (op == Op::Or) return ref.fetch_or(value, m.update);
        else if constexpr (op == Op::Xor) return ref.fetch_xor(value, m.update);
        else if constexpr (op == Op::Min) return ref.fetch_min(value, m.update);
        else if constexpr (op == Op::Max) return ref.fetch_max(value, m.update);
        else if constexpr (op == Op::Exchange) return ref.exchange(value, m.update);
        else {
            static_assert(op == Op::LoadStore, "atomic_ref does not do this");
            ref.store(value, m.store);
            return ref.load(m.load);
        }
    }

    template <Op op>
    static __device__ __forceinline__ bool swap(T* cell, T& expected, T desired, Order order) {
        const Orders m = orders[unsigned(order)];
        if constexpr (op == Op::CasWeak) return Ref(*cell).compare_exchange_weak(expected, desired, m.update, m.load);
        else return Ref(*cell).compare_exchange_strong(expected, desired, m.update, m.load);
    }
};

#include "ulpsweep/scenarios.h"
