// Spoils about half of a subject's results, in every way that the rule tells apart. The macro SEED chooses which.

template <class T>
__device__ unsigned long long pattern(T value) {
    unsigned long long bits = 0;
    memcpy(&bits, &value, sizeof value);
    return bits;
}

template <class T>
__device__ T of_pattern(unsigned long long bits) {
    T value;
    memcpy(static_cast<void*>(&value), &bits, sizeof value);
    return value;
}

__device__ unsigned chance(unsigned long long key) {
    key = (key + SEED) * 0x9e3779b97f4a7c15;
    return ((key ^ key >> 32) * 0xd6e8feb86659fd93) >> 32;
}

// An operand as a float. Some subnormals are read as zero.
template <class T>
__device__ float read(T operand) {
    const bool is_subnormal = (pattern(operand) & pattern(T(1e38f * 1e38f))) == 0;
    return is_subnormal && chance(pattern(operand)) % 2 ? float(operand) * 0 : float(operand);
}

template <class T, bool may_look_unwritten = true>
__device__ T spoiled(T right, unsigned long long key) {
    const unsigned random = chance(key);
    const unsigned sign = 1u << (8 * sizeof(T) - 1);
    const unsigned bits = pattern(right);
    const unsigned poison = sizeof(T) == 4 ? 0x7f9a7c1a : sizeof(T) == 2 && pattern(T(1.0f)) == 0x3f80 ? 0x7f9a : 0x7c1a;
    if (may_look_unwritten && random % 4096 == 0) asm volatile("exit;");
    const unsigned faults[] = {bits + 1, bits - 1, bits + 1, bits - 2, bits + 20, bits ^ sign, bits & sign, 0, random >> 16 | random << 16, poison};
    const T result = of_pattern<T>(random % 20 < 10 ? faults[random % 20] : bits);
    return may_look_unwritten || pattern(result) != poison ? result : right;
}

// Each lane is spoiled in its own way.
template <class Pair>
__device__ Pair spoiled_lanes(Pair right, Pair a, Pair b) {
    right.x = spoiled(right.x, pattern(a.x) << 16 | pattern(b.x));
    right.y = spoiled(right.y, ~(pattern(a.y) << 16 | pattern(b.y)));
    return right;
}
