// Lays out the arrays of the layout `huge` for a `--cuda-launch` subject, and finds the extremes of its results. It
// follows numeric.cu, whose numbering of inputs it uses. Each thread takes one input, in every period of the arrays.

namespace ulpsweep_huge {

using ulpsweep_numeric::Bits;
using ulpsweep_numeric::operand_of;
using Result = ulpsweep_raw<ULPSWEEP_RESULT>;
using u64 = unsigned long long;

// This has a twin in src/subject/cuda/launch/huge.rs, which says what each field is.
struct Params {
    Bits* operands[3];
    Result* out;
    const u64* inputs;
    unsigned* extremes;
    u64 period;
    unsigned repeats, out_fill;
};

}  // namespace ulpsweep_huge

ULPSWEEP_KERNEL(ulpsweep_repeat, ulpsweep_huge::Params) {
    using namespace ulpsweep_huge;
    const u64 first = blockIdx.x * blockDim.x + threadIdx.x;
    if (first >= p.period) return;
    const u64 input = p.inputs[first];
    for (u64 index = first; index < p.period * p.repeats; index += p.period) {
#pragma unroll
        for (int place = 0; place < ULPSWEEP_ARITY; place++) p.operands[place][index] = operand_of(input, place);
        p.out[index] = Result(p.out_fill);
    }
}

ULPSWEEP_KERNEL(ulpsweep_find_extremes, ulpsweep_huge::Params) {
    using namespace ulpsweep_huge;
    const u64 first = blockIdx.x * blockDim.x + threadIdx.x;
    if (first >= p.period) return;
    for (unsigned is_signed = 0; is_signed < 2; is_signed++) {
        // With their top bits flipped, unsigned integers are in the order of signed ones.
        const unsigned flip = is_signed << (8 * sizeof(Result) - 1);
        unsigned least = ~0u;
        unsigned greatest = 0;
        for (u64 index = first; index < p.period * p.repeats; index += p.period) {
            const unsigned bits = p.out[index] ^ flip;
            least = min(least, bits);
            greatest = max(greatest, bits);
        }
        p.extremes[2 * is_signed * p.period + first] = least ^ flip;
        p.extremes[(2 * is_signed + 1) * p.period + first] = greatest ^ flip;
    }
}
