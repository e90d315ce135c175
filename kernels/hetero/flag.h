#pragma once
#include <cuda/std/atomic>

#include "hetero/tickets.h"

namespace hetero {

struct Flag {
    cuda::std::atomic_flag flag;

    BOTH Flag(const Call&) : flag(false) {}

    BOTH u64 apply(const Call& c) {
        switch (Verb(c.verb)) {
            case Verb::load: return flag.test();
            case Verb::test_and_set: return flag.test_and_set();
            case Verb::clear: return flag.clear(), 0;
            case Verb::wait: return flag.wait(c.a, cuda::std::memory_order_acquire), c.stage->message;
            case Verb::notify:
                c.a ? void(flag.test_and_set(cuda::std::memory_order_release))
                    : flag.clear(cuda::std::memory_order_release);
                return flag.notify_all(), 0;
            case Verb::ticket:
            case Verb::tickets:
                return take_tickets(c, [&] {
                    for (u32 tries = 1; flag.test_and_set(cuda::std::memory_order_acquire); ++tries)
                        if (tries % TRIES_PER_NAP == 0) nap();
                    const u64 ticket = c.stage->counter++;
                    flag.clear(cuda::std::memory_order_release);
                    return ticket;
                });
            default: return NO_SUCH_VERB;
        }
    }
};

}  // namespace hetero
