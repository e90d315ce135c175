// `ulpsweep_bits` gives the bits of a result of the type ULPSWEEP_RESULT. This text follows subject.h, and is repeated in
// a namespace for each of several results.

// An unsigned integer of the result's size is its bits already; all else is converted.
ULPSWEEP_FUNCTION ulpsweep_raw<ULPSWEEP_RESULT> ulpsweep_bits(ulpsweep_raw<ULPSWEEP_RESULT> bits) { return bits; }
#ifdef ULPSWEEP_BYTE_RESULT
// CUDA's constructors of one byte always saturate, and e8m0's rounds up, which is not the expression's doing.
ULPSWEEP_FUNCTION unsigned char ulpsweep_bits(double value) {
    return ulpsweep_byte_result(value, ULPSWEEP_SATURATE, false).bits;
}
#ifndef __CUDACC__
ULPSWEEP_FUNCTION unsigned char ulpsweep_bits(long double value) { return ulpsweep_bits(double(value)); }
#endif
ULPSWEEP_FUNCTION unsigned char ulpsweep_bits(ULPSWEEP_RESULT value) { return ulpsweep_cast<unsigned char>(value); }
template <class Value>
ULPSWEEP_FUNCTION unsigned char ulpsweep_bits(Value value) {
    return ulpsweep_bits(double(static_cast<float>(value)));
}
#else
template <class Value>
ULPSWEEP_FUNCTION ulpsweep_raw<ULPSWEEP_RESULT> ulpsweep_bits(Value value) {
    return ulpsweep_cast<ulpsweep_raw<ULPSWEEP_RESULT>>(static_cast<ULPSWEEP_RESULT>(value));
}
#endif
