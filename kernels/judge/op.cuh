// The kernels that judge results on the GPU are compiled once for each function, which is the struct `Op`. For an op that
// has a prediction, src/gpu_judge/kernels.rs defines ULPSWEEP_OP as its struct, and under `--against` as one that knows
// nothing. Any other function is a formula.
#pragma once
#ifdef ULPSWEEP_OP
#include "ulpsweep/judge/ops.cuh"
#include "ulpsweep/judge/unary.cuh"

namespace ulpsweep_judge {

using Op = ULPSWEEP_OP;

// The very f64 that the CPU measures errors from, or NaN if the GPU does not know it.
JUDGE_INLINE double cpus_value(Operands x) {
    const Truth truth = Op::truth(x);
    return truth.is_cpus ? truth.value : not_a_number();
}

}  // namespace ulpsweep_judge
#else
#include "ulpsweep/judge/formula/op.cuh"
#endif
