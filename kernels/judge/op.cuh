// Chooses the op that the judge is compiled for.
#pragma once
#include "ulpsweep/judge/ops.cuh"
#include "ulpsweep/judge/unary.cuh"

namespace ulpsweep_judge {

using Op = ULPSWEEP_OP;

}  // namespace ulpsweep_judge
