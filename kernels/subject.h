// The subject's expression as a function, for the device or the host.
//
// The includer defines ULPSWEEP_FUNCTION, its qualifiers. The program defines ULPSWEEP_SCALAR and
// ULPSWEEP_OPERAND (the type of one operand, and the type that the expression sees), ULPSWEEP_RESULT,
// ULPSWEEP_ARITY, ULPSWEEP_PREDICATE and ULPSWEEP_PACKED, and supplies the two subject headers.
#pragma once
#include "ulpsweep/subject_includes.h"

ULPSWEEP_FUNCTION ULPSWEEP_RESULT ulpsweep_subject(ULPSWEEP_OPERAND a
#if ULPSWEEP_ARITY > 1
                                                   , ULPSWEEP_OPERAND b
#endif
) {
    using T [[maybe_unused]] = ULPSWEEP_OPERAND;
#include "ulpsweep/subject_expression.h"
}

template <class To, class From>
ULPSWEEP_FUNCTION To ulpsweep_cast(From from) {
    static_assert(sizeof(To) == sizeof(From), "the sizes must agree");
    To to;
    memcpy(static_cast<void*>(&to), &from, sizeof to);
    return to;
}

ULPSWEEP_FUNCTION unsigned short ulpsweep_bits(bool result) { return result; }
ULPSWEEP_FUNCTION unsigned short ulpsweep_bits(ULPSWEEP_SCALAR result) { return ulpsweep_cast<unsigned short>(result); }
