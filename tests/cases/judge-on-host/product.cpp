// Lets a test call the GPU's verdict on an element of a product on the host.
#include "ulpsweep/judge/product_rule.cuh"

using namespace ulpsweep_judge;

// This has a twin in the test.
struct Answer {
    long long steps;
    double ulp;
    u32 is_unconstrained, of_class, got, want;
};

extern "C" Answer answer(const ProductRule* rule, const Factor* factors, u32 got) {
    const Element element = judge_element(*rule, factors[0], factors[1], got);
    return {element.steps, element.ulp, element.is_unconstrained, element.of_class, element.got, element.want};
}
