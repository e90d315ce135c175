#pragma once

#ifndef __CUDACC__
// The <cuda/barrier> of CCCL 2.5 to 2.7 names these device functions in host code too, though it never calls them.
#include <stddef.h>
size_t __cvta_generic_to_shared(const void*);
size_t __cvta_generic_to_global(const void*);
void* __cvta_shared_to_generic(size_t);
void* __cvta_global_to_generic(size_t);
#endif

#include <cuda/barrier>

#include "hetero/step.h"

namespace hetero {

struct CountPhase {
    Stage* stage;
    BOTH void operator()() const noexcept { ++stage->counter; }
};

template <class Gate>
struct Phases {
    Gate gate;
    // Kept with the object, so that one side can wait for the other's arrival.
    typename Gate::arrival_token token{};

    template <class... Arguments>
    BOTH Phases(Arguments... arguments) : gate(arguments...) {}

    BOTH u64 apply(const Call& c) {
        // The completion function must have run before any wait returns.
        const auto seen = [&] { return c.stage->message + c.stage->counter; };
        switch (Verb(c.verb)) {
            case Verb::arrive: return token = gate.arrive(c.a), 0;
            case Verb::wait: return gate.wait(decltype(token)(token)), seen();
            case Verb::arrive_and_wait: return gate.arrive_and_wait(), seen();
            case Verb::arrive_and_drop: return gate.arrive_and_drop(), 0;
            case Verb::lockstep: return lockstep(c);
            default: return NO_SUCH_VERB;
        }
    }

    // Whether the mark of another thread was ever behind or ahead, over `2 * c.a` phases.
    BOTH u64 lockstep(const Call& c) {
        bool wrong = false;
        for (u32 turn = 1; turn <= c.a; ++turn) {
            c.stage->marks[c.rank] = turn;
            gate.arrive_and_wait();
            for (u32 other = 0; other < c.ranks; ++other) wrong |= c.stage->marks[other] != turn;
            gate.arrive_and_wait();
        }
        return wrong;
    }
};

struct Barrier : Phases<cuda::barrier<cuda::thread_scope_system>> {
    BOTH Barrier(const Call& c) : Phases(i64(c.a)) {}
};

struct CompletingBarrier : Phases<cuda::barrier<cuda::thread_scope_system, CountPhase>> {
    BOTH CompletingBarrier(const Call& c) : Phases(i64(c.a), CountPhase{c.stage}) {}
};

}  // namespace hetero
