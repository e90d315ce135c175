#pragma once
#include <cuda/semaphore>
#include <cuda/std/chrono>

#include "hetero/tickets.h"

namespace hetero {

template <class Permits>
struct Semaphore {
    Permits permits;

    BOTH Semaphore(const Call& c) : permits(c.a) {}

    BOTH u64 apply(const Call& c) {
        switch (Verb(c.verb)) {
            case Verb::release: return permits.release(c.a), 0;
            case Verb::acquire: return permits.acquire(), c.stage->message;
            case Verb::try_acquire: return permits.try_acquire();
            case Verb::try_acquire_for: return acquire_for(c);
            case Verb::load: return count();
            case Verb::ticket:
            case Verb::tickets:
                return take_tickets(c, [&] {
                    permits.acquire();
                    const u64 ticket = c.stage->counter++;
                    permits.release();
                    return ticket;
                });
            default: return NO_SUCH_VERB;
        }
    }

    // The message if it got a permit, 0 if it waited out the time, and EARLY if it did neither.
    BOTH u64 acquire_for(const Call& c) {
        constexpr u64 EARLY = 0xea51;
        using Clock = cuda::std::chrono::high_resolution_clock;
        const cuda::std::chrono::microseconds time(c.a);
        const auto start = Clock::now();
        if (permits.try_acquire_for(time)) return c.stage->message;
        return Clock::now() - start >= time ? 0 : EARLY;
    }

    // A semaphore does not tell its count, so this takes the permits and puts them back.
    BOTH u64 count() {
        constexpr u64 MORE_THAN_ANY_SCENARIO_HAS = 100;
        u64 taken = 0;
        while (taken < MORE_THAN_ANY_SCENARIO_HAS && permits.try_acquire()) ++taken;
        if (taken != 0) permits.release(taken);
        return taken;
    }
};

using CountingSemaphore = Semaphore<cuda::counting_semaphore<cuda::thread_scope_system>>;
using BinarySemaphore = Semaphore<cuda::binary_semaphore<cuda::thread_scope_system>>;

}  // namespace hetero
