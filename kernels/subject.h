// The subject's expression as a function, for the device or the host.
//
// The includer defines ULPSWEEP_FUNCTION, its qualifiers. The program defines ULPSWEEP_SCALAR and
// ULPSWEEP_OPERAND (the type of one operand, and the type that the expression sees), ULPSWEEP_RESULT,
// ULPSWEEP_ARITY, ULPSWEEP_SATURATE and more, and supplies the three subject headers.
#pragma once
#include "ulpsweep/subject_types.h"
#include "ulpsweep/subject_includes.h"

#ifdef ULPSWEEP_NAMED_OPERANDS
ULPSWEEP_FUNCTION auto ulpsweep_subject(ULPSWEEP_NAMED_OPERANDS) {
#else
ULPSWEEP_FUNCTION auto ulpsweep_subject(ULPSWEEP_OPERAND a
#if ULPSWEEP_ARITY > 1
                                        , ULPSWEEP_OPERAND b
#endif
#if ULPSWEEP_ARITY > 2
                                        , ULPSWEEP_OPERAND c
#endif
) {
#endif
    using T [[maybe_unused]] = ULPSWEEP_OPERAND;
#include "ulpsweep/subject_expression.h"
}

template <int bytes> struct ulpsweep_unsigned { using type = unsigned long long; };
template <> struct ulpsweep_unsigned<4> { using type = unsigned; };
template <> struct ulpsweep_unsigned<2> { using type = unsigned short; };
template <> struct ulpsweep_unsigned<1> { using type = unsigned char; };
template <class T> using ulpsweep_raw = typename ulpsweep_unsigned<sizeof(T)>::type;

template <class To, class From>
ULPSWEEP_FUNCTION To ulpsweep_cast(From from) {
    static_assert(sizeof(To) == sizeof(From), "the sizes must agree");
    To to;
    memcpy(static_cast<void*>(&to), &from, sizeof to);
    return to;
}

// Of three values, those that the subject takes.
#if ULPSWEEP_ARITY == 1
#define ULPSWEEP_TAKEN(a, b, c) a
#elif ULPSWEEP_ARITY == 2
#define ULPSWEEP_TAKEN(a, b, c) a, b
#else
#define ULPSWEEP_TAKEN(a, b, c) a, b, c
#endif
