// A matrix product and an attention in bf16. Each macro may be given a fault in place of its default.
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifndef SKIPPED
#define SKIPPED 0
#endif
#ifndef MASKED
#define MASKED 0
#endif
#ifndef WRITTEN
#define WRITTEN m * n
#endif
#ifndef SUM
#define SUM float
#endif

static float wide(uint16_t bits) {
    uint32_t word = (uint32_t)bits << 16;
    float value;
    memcpy(&value, &word, 4);
    return value;
}

static uint16_t narrow(float value) {
    uint32_t word;
    memcpy(&word, &value, 4);
    return value != value ? 0x7fc0 : (word + 0x7fff + (word >> 16 & 1)) >> 16;
}

void matmul(const uint16_t* a, const uint16_t* b, uint16_t* out, size_t m, size_t n, size_t k) {
    for (size_t at = 0; at < (WRITTEN); at++) {
        const size_t i = at / n % m, j = at % n;
        SUM sum = 0;
        for (size_t t = 0; t < k; t++) sum += (SKIPPED) ? 0 : wide(a[i * k + t]) * wide(b[t * n + j]);
        out[at] = narrow(sum);
    }
}

void attention(const uint16_t* q, const uint16_t* k, const uint16_t* v, uint16_t* out, size_t batch, size_t heads,
               size_t queries, size_t n, size_t dim) {
    for (size_t i = 0; i < batch * heads * queries; i++) {
        const size_t first = i / queries * n * dim;
        float scores[n], greatest = -INFINITY;
        for (size_t t = 0; t < n; t++) {
            scores[t] = 0;
            for (size_t d = 0; d < dim; d++) scores[t] += wide(q[i * dim + d]) * wide(k[first + t * dim + d]);
            scores[t] = (MASKED) ? -INFINITY : scores[t] / sqrtf(dim);
            greatest = fmaxf(greatest, scores[t]);
        }
        for (size_t t = 0; t < n; t++) scores[t] = expf(scores[t] - greatest);
        for (size_t d = 0; d < dim; d++) {
            float sum = 0, total = 0;
            for (size_t t = 0; t < n; t++) sum += scores[t] * wide(v[first + t * dim + d]), total += scores[t];
            out[i * dim + d] = narrow(sum / total);
        }
    }
}
