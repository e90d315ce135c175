// NVRTC has no standard library, so the files of this folder stand in for the parts that device code uses.
//
// This one holds what nvcc gives every file without being asked. src/subject/cuda/users_code.rs puts it before the
// user's files, and says which header each of the others stands for.
#pragma once

#include "ulpsweep/standard/host.h"
#include "ulpsweep/standard/integers.h"
#include "ulpsweep/standard/math.h"

#define offsetof(type, member) ((size_t) & (((type*)0)->member))

namespace std {
using ::free;
using ::malloc;
using ::memcpy;
using ::memset;
using ::printf;
using ::ptrdiff_t;
using ::size_t;
using nullptr_t = decltype(nullptr);
}  // namespace std
