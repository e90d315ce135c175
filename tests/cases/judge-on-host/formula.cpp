// Lets a test call each of a formula's generated enclosures on the host.
#include <initializer_list>

#include "rule.cpp"

// This has a twin in the test.
struct Enclosed {
    double low, high;
    u32 bits, is_decided;
};

template <class V>
Enclosed enclosed(Operands x, V last) {
    const auto span = with_first_operands<Formula, V>(x).at(last).span();
    const Expected expected = Expected::of(span);
    // The quick test must pass no other result than the decided one.
    for (const u32 other : {expected.bits - 1, expected.bits, expected.bits + 1, expected.bits ^ To::sign_bit, POISON}) {
        if (rounds_to<To>(span, other) && (other != expected.bits || !expected.is_decided)) return {1, 0, other, true};
    }
    return {span.is_known ? span.low() : -infinite(), span.is_known ? span.high() : infinite(), expected.bits, expected.at(x).is_decided};
}

// The enclosure of the input's whole run comes first, and then ever tighter ones of the input alone.
extern "C" void enclose(u64 input, Enclosed* all) {
    const Operands x = operands_of(input);
    all[0] = enclosed(x, last_operands_from(input / RUN * RUN));
    all[1] = enclosed(x, last_operand<Quick>(x));
    all[2] = enclosed(x, last_operand<Interval<double>>(x));
    all[3] = enclosed(x, last_operand<Enclosure>(x));
}

extern "C" double value_as_on_cpu(u64 input) { return cpus_value(operands_of(input)); }
