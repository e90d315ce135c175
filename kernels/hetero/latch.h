#pragma once
#include <cuda/latch>

#include "hetero/step.h"

namespace hetero {

struct Latch {
    cuda::latch<cuda::thread_scope_system> gate;

    BOTH Latch(const Call& c) : gate(c.a) {}

    BOTH u64 apply(const Call& c) {
        switch (Verb(c.verb)) {
            case Verb::count_down: return gate.count_down(c.a), 0;
            case Verb::try_wait: return gate.try_wait();
            case Verb::wait: return gate.wait(), c.stage->message;
            case Verb::arrive_and_wait: return gate.arrive_and_wait(c.a), c.stage->message;
            default: return NO_SUCH_VERB;
        }
    }
};

}  // namespace hetero
