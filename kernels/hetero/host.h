// The host's way in: one call by one thread.
#pragma once
#include "hetero/step.h"

#define HETERO_OBJECT(name, ...) \
    extern "C" u64 name(const Call* call, u32 thread) { return perform<__VA_ARGS__>(*call, thread); }
