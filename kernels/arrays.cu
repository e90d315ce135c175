// Lays out the arrays that a `--cuda-launch` subject is called on, and reads them back. It follows numeric.cu, whose
// numbering of inputs it uses.
//
// Each of a, b, c and out has a buffer, with one row for each call. All of a row but the array itself is its guard.

namespace ulpsweep_arrays {

using ulpsweep_numeric::Bits;
using ulpsweep_numeric::Cell;
using ulpsweep_numeric::operand_of;
using Result = ulpsweep_raw<ULPSWEEP_RESULT>;
using u64 = unsigned long long;

constexpr int OUT = 3;

// This has a twin in src/subject/cuda/launch/arrays.rs, which says what each field is.
struct Params {
    u64 buffers[4];
    unsigned leads[4];
    const u64* starts;
    Cell* cells;
    unsigned* overruns;
    u64 stand_in;
    unsigned is_ranged, run_bits, length, pitch, blocks_per_row, out_fill, cell_fill, is_second_run;
    ulpsweep_range range;
};

struct Operands {
    Bits bits[3];
};

__device__ __forceinline__ Operands operands_at(const Params& p, unsigned place) {
    const u64 input = p.starts[place >> p.run_bits] + (place & ((1u << p.run_bits) - 1));
    const Operands own{{operand_of(input, 0), operand_of(input, 1), operand_of(input, 2)}};
    if (!p.is_ranged || p.range.contains(own.bits[0], own.bits[1], own.bits[2])) return own;
    return {{operand_of(p.stand_in, 0), operand_of(p.stand_in, 1), operand_of(p.stand_in, 2)}};
}

// A guard differs from element to element and from buffer to buffer, so that neither a constant nor a copy restores it.
__device__ __forceinline__ u64 guard(int buffer, unsigned row, unsigned column) {
    const u64 mixed = (u64(row) << 34 | u64(column) << 2 | buffer) * 0x9e3779b97f4a7c15;
    return (mixed ^ mixed >> 32) * 0xbf58476d1ce4e5b9 >> 8;
}

// Calls `operand` on elements of the operands and of all guards, with what belongs there and whether the array's end is
// the nearer. Calls `result` on elements of the output, with their places among all results.
template <class OnOperand, class OnResult>
__device__ __forceinline__ void walk(const Params& p, OnOperand operand, OnResult result) {
    const unsigned row = blockIdx.x / p.blocks_per_row;
    const auto operands = [&](int buffer) { return reinterpret_cast<Bits*>(p.buffers[buffer]) + row * p.pitch; };
    Result* const out = reinterpret_cast<Result*>(p.buffers[OUT]) + row * p.pitch;
    const unsigned first = blockIdx.x % p.blocks_per_row * blockDim.x * ULPSWEEP_THREAD_ELEMENTS + threadIdx.x;
#pragma unroll
    for (unsigned turn = 0; turn < ULPSWEEP_THREAD_ELEMENTS; turn++) {
        const unsigned index = first + turn * blockDim.x;
        if (index < p.length) {
            const unsigned place = row * p.length + index;
            const Operands own = operands_at(p, place);
#pragma unroll
            for (int buffer = 0; buffer < ULPSWEEP_ARITY; buffer++)
                operand(operands(buffer)[p.leads[buffer] + index], own.bits[buffer], 2 * index >= p.length);
            result(out[p.leads[OUT] + index], place);
        } else if (index < p.pitch) {
            const auto on_guard = [&](int buffer, auto* elements) {
                const bool is_after = index - p.length >= p.leads[buffer];
                const unsigned column = is_after ? index : index - p.length;
                operand(elements[column], guard(buffer, row, column), is_after);
            };
#pragma unroll
            for (int buffer = 0; buffer < ULPSWEEP_ARITY; buffer++) on_guard(buffer, operands(buffer));
            on_guard(OUT, out);
        }
    }
}

}  // namespace ulpsweep_arrays

ULPSWEEP_KERNEL(ulpsweep_lay_out, ulpsweep_arrays::Params) {
    using namespace ulpsweep_arrays;
    walk(p, [](auto& element, u64 bits, bool) { element = bits; }, [&](Result& element, unsigned) { element = p.out_fill; });
}

ULPSWEEP_KERNEL(ulpsweep_read_back, ulpsweep_arrays::Params) {
    using namespace ulpsweep_arrays;
    bool before = false, after = false;
    const auto check = [&](auto element, u64 bits, bool is_after) {
        const bool is_changed = element != decltype(element)(bits);
        before |= is_changed && !is_after;
        after |= is_changed && is_after;
    };
    // Every byte is some input's right result. One that equals the fill is left open, and a second run settles it.
    // If that run writes the byte, then so did the first, whose fill was the complement of the second's.
    const auto keep = [&](Result bits, unsigned place) {
        const bool is_open = sizeof(Result) == 1 && bits == Result(p.out_fill);
        const Result first = p.is_second_run ? Result(~p.out_fill) : bits;
        if (!p.is_second_run || p.cells[place] == Cell(p.cell_fill)) p.cells[place] = is_open ? p.cell_fill : first;
    };
    walk(p, check, keep);
    before = __syncthreads_or(before);
    after = __syncthreads_or(after);
    unsigned* const own = p.overruns + 2 * (blockIdx.x / p.blocks_per_row);
    if (before && threadIdx.x == 0) own[0] = 1;
    if (after && threadIdx.x == 0) own[1] = 1;
}
