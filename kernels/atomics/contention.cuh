// Has threads contend for cells, and records what each step returned. The host judges the record.
//
// The including file first defines `Api<T, scope>`, and then lists its kernels with SCENARIO.
#pragma once

#include "ulpsweep/bits.h"
#include "ulpsweep/launch.cuh"

// These mirror the enums of src/modules/atomics/contention/. `Own` is whichever op the user's atomic does.
enum class Op { Add, Sub, And, Or, Xor, Min, Max, Exchange, CasWeak, CasStrong, Inc, Dec, LoadStore, Own };
enum class Scope : unsigned { Thread, Block, Device, System };
enum class Order : unsigned { Relaxed, Consume, Acquire, Release, AcqRel, SeqCst };

// Its size is no power of two, so that no shift can stand in for the multiplication.
struct Element {
    char bytes[ULPSWEEP_ELEMENT_BYTES];
};

using I8 = signed char;
using U8 = unsigned char;
using I16 = short;
using U16 = unsigned short;
using I32 = int;
using U32 = unsigned;
using I64 = long long;
using U64 = unsigned long long;
using F32 = float;
using F64 = double;
using Ptr = Element*;

struct Params {
    void* cells;
    const Bits* operands;  // one for each step; the steps of a cell are consecutive
    Bits* returned;        // likewise
    Bits* broken;          // set if a compare-and-swap breaks its contract
    unsigned team;         // consecutive threads that share a set of cells
    unsigned sharers;      // threads on each cell
    unsigned rounds;       // steps of each thread
    unsigned shared;       // whether the cells are moved to shared memory
    Scope scope;
    Order order;
};

// apply<op>(cell, operand, order) gives the old value; swap<op>(cell, expected, desired, order) is one
// compare-and-swap; has_scope says whether the type has this scope. For `Op::Own`, step(cell, step, p) does it all.
template <class T, Scope scope>
struct Api;

// Adds to the cell's bits. The first guess is as good as always wrong, so that a lone thread fails too.
// The second is wrong in one bit, so that a comparison of only some bits shows.
template <Op op, class Atomic, class T>
__device__ __forceinline__ Bits add_by_swapping(T* cell, Bits operand, const Params& p) {
    T expected = from_bits<T>(operand);
#pragma unroll 1
    for (unsigned tries = 0; tries < ULPSWEEP_MAX_TRIES; tries++) {
        const Bits guess = to_bits(expected);
        if (Atomic::template swap<op>(cell, expected, from_bits<T>(guess + operand), p.order)) return guess;
        if (op == Op::CasStrong && to_bits(expected) == guess) break;
        if (tries == 0) expected = from_bits<T>(to_bits(expected) ^ Bits(1) << operand / 2 % (8 * sizeof(T)));
    }
    *p.broken = 1;
    return to_bits(expected);
}

template <Op op, Scope scope, class T>
__device__ __forceinline__ void take_steps(T* cell, unsigned first, const Params& p) {
    using Atomic = Api<T, scope>;
    if constexpr (Atomic::has_scope) {
#pragma unroll 1
        for (unsigned step = first; step < first + p.rounds; step++) {
            if constexpr (op == Op::CasWeak || op == Op::CasStrong) {
                p.returned[step] = add_by_swapping<op, Atomic>(cell, p.operands[step], p);
            } else if constexpr (op == Op::Own) {
                Atomic::step(cell, step, p);
            } else {
                p.returned[step] = to_bits(Atomic::template apply<op>(cell, p.operands[step], p.order));
            }
        }
    }
}

template <Op op, class T>
__device__ __forceinline__ void in_scope(T* cell, unsigned first, const Params& p) {
    switch (p.scope) {
        case Scope::Thread: return take_steps<op, Scope::Thread>(cell, first, p);
        case Scope::Block: return take_steps<op, Scope::Block>(cell, first, p);
        case Scope::Device: return take_steps<op, Scope::Device>(cell, first, p);
        case Scope::System: return take_steps<op, Scope::System>(cell, first, p);
    }
}

template <Op op, class T>
__device__ __forceinline__ void contend(const Params& p) {
    // Two lanes side by side share a cell, so they are sure to collide. The next two take the next cell, so
    // the cells of a word are busy at once. A cell's other sharers are in other warps and blocks.
    const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x, rank = thread % p.team;
    const unsigned team_cells = p.team / p.sharers;
    const unsigned index = thread / p.team * team_cells + rank / 2 % team_cells;
    const unsigned sharer = rank / 2 / team_cells * 2 + rank % 2;
    const unsigned first = (index * p.sharers + sharer) * p.rounds;

    T* const home = static_cast<T*>(p.cells) + index;
    // Each space has a call of its own, so that the compiler picks that space's instructions.
    if (!p.shared) return in_scope<op>(home, first, p);

    // Each block's cells are followed by a copy of the spare ones.
    __shared__ Bits room[ULPSWEEP_MAX_BLOCK_THREADS + ULPSWEEP_SPARE_CELLS], spare_before[ULPSWEEP_SPARE_CELLS];
    const unsigned block_cells = blockDim.x / p.sharers;
    T* const copy = reinterpret_cast<T*>(room) + index % block_cells;
    T* const spare = static_cast<T*>(p.cells) + gridDim.x * block_cells;
    T* const spare_copy = reinterpret_cast<T*>(room) + block_cells;
    if (sharer == 0) *copy = *home;
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < ULPSWEEP_SPARE_CELLS; i += blockDim.x) {
        spare_copy[i] = spare[i];
        spare_before[i] = to_bits(spare_copy[i]);
    }
    __syncthreads();
    in_scope<op>(copy, first, p);
    __syncthreads();
    if (sharer == 0) *home = *copy;
    // Only a change goes back, so that no sound block can undo another's evidence.
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < ULPSWEEP_SPARE_CELLS; i += blockDim.x)
        if (to_bits(spare_copy[i]) != spare_before[i]) spare[i] = spare_copy[i];
}

#define SCENARIO(op, T) \
    ULPSWEEP_KERNEL(contend_##op##_##T, Params) { contend<Op::op, T>(p); }
