// Lets a test call the GPU's copy of the rule on the host.
#include "ulpsweep/judge/rule.cuh"

using namespace ulpsweep_judge;

// This has a twin in the test.
struct Answer {
    u64 operands[3];
    long long steps;
    double least_ulp, greatest_ulp;
    u32 predicted, of_class, waiver, is_referred;
};

extern "C" Answer answer(const Rule* rule, u64 input, u32 got, u32 want) {
    const Operands x = operands_of(input);
    const Verdict verdict = judge(*rule, x, {0, want, {got, got}, 0}).verdict;
    return {{x.a(), x.b(), x.c()}, verdict.steps, verdict.ulp.low, verdict.ulp.high,
            Op::predict(x), verdict.of_class, verdict.waiver, verdict.is_referred};
}
