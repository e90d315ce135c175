// The kernels that judge results on the GPU are compiled once for each op. src/gpu_judge/kernels.rs defines ULPSWEEP_OP
// as the struct, from one of these two headers, that predicts the op's results.
#pragma once
#include "ulpsweep/judge/ops.cuh"
#include "ulpsweep/judge/unary.cuh"

namespace ulpsweep_judge {

using Op = ULPSWEEP_OP;

}  // namespace ulpsweep_judge
