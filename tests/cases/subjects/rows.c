// Row kernels in bf16. Each macro below plants a fault if it is defined otherwise.
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// The row that is read for `row`.
#ifndef ROW
#define ROW row
#endif
// Whether a sum leaves out the column `i`.
#ifndef SKIPPED
#define SKIPPED 0
#endif
// How many results of a row are written.
#ifndef END
#define END n
#endif
#ifndef WEIGHT
#define WEIGHT w[i]
#endif

static float widen(uint16_t bits) {
    uint32_t wide = (uint32_t)bits << 16;
    float value;
    memcpy(&value, &wide, 4);
    return value;
}

static uint16_t narrow(float value) {
    uint32_t wide;
    memcpy(&wide, &value, 4);
    return value != value ? 0x7fc0 : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
}

#define EACH_ROW for (size_t row = 0; row < rows; row++)
#define EACH_COLUMN for (size_t i = 0; i < n; i++)
#define TERM ((SKIPPED) ? 0 : widen(x[(ROW) * n + i]))

void rms_norm(const uint16_t *x, const uint16_t *w, uint16_t *out, size_t rows, size_t n) {
    EACH_ROW {
        float squares = 0;
        EACH_COLUMN squares += TERM * TERM;
        const float factor = 1 / sqrtf(squares / n + 1e-5f);
        for (size_t i = 0; i < (END); i++) out[row * n + i] = narrow(widen(x[(ROW) * n + i]) * factor * widen(WEIGHT));
    }
}

void cumsum(const uint16_t *x, uint16_t *out, size_t rows, size_t n) {
    EACH_ROW {
        float total = 0;
        EACH_COLUMN out[row * n + i] = narrow(total += TERM);
    }
}

#define SUM(name, Result, step, result) \
    void name(const uint16_t *x, Result *out, size_t rows, size_t n) { \
        EACH_ROW { \
            float total = 0; \
            EACH_COLUMN total = step; \
            out[row] = result; \
        } \
    }

SUM(sum, uint16_t, total + TERM, narrow(total))
SUM(wide_sum, float, total + TERM, total)
SUM(reversed_sum, float, total + widen(x[row * n + n - 1 - i]), total)
SUM(narrow_sum, float, widen(narrow(total + TERM)), total)
