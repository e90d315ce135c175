// The histogram, the regions and the waivers' hits, which add up in the GPU's memory over many launches.
//
// Neighbouring differences mostly belong to the same few bins. So a warp first combines the differences that have one
// key into a group. Each thread holds the totals of one group, and only those totals go to memory.
#pragma once
#include "ulpsweep/judge/rule.cuh"

namespace ulpsweep_judge {

// An entry of a hash table. All of it starts as zeros, so each field is a sum or a maximum.
struct Bin {
    // From its highest bit down, the key holds a 1 that marks the entry as used, the operand's index, its binade, the
    // bucket of steps, the flags finite and waived, and the class. `Bin` in src/gpu_judge/wire.rs reads them.
    u32 key;
    u32 max_steps_plus_one;
    u64 count;
    // The complement of the operand's least bit pattern, so that a maximum finds the minimum.
    u64 inverted_first_bits;
    u64 last_bits;
    u64 max_abs_bits;
};

struct Counters {
    struct {
        u64 count, steps;
    } waivers[MAX_WAIVERS];
    struct {
        u64 differing, failing;
    } regions[REGIONS];
    Bin bins[BINS];
};

// A difference that finds no bin in this many tries is left out, and the host finds that the counts do not add up.
constexpr u32 MAX_PROBES = 1024;

constexpr bool HAS_REGIONS = ARITY == 2 && From::bits == 16;

// `StepBucket::of` in Rust.
JUDGE_INLINE u32 step_bucket(Steps steps) { return steps <= 15 ? steps + 1 : 44 - __clz(u32(steps)); }

// Differences that share their class, waiver, bucket of steps, binades and region.
struct DifferenceGroup {
    // The lowest three bits hold the class, and the next four the waiver. The rest are set by `Groups::key_of`.
    u32 key = 0;
    u32 count = 0;
    u32 max_steps_plus_one = 0;
    u64 max_abs_bits = 0;
    Operands inverted_first = {};
    Operands last = {};

    JUDGE_INLINE u32 of_class() const { return key & 7; }
    JUDGE_INLINE u32 waiver() const { return key >> 3 & 15; }

    JUDGE_INLINE void flush(Counters& counters) const {
        const bool is_finite = From::is_finite(last.a()) && From::is_finite(last.b()) && From::is_finite(last.c());
        const u32 sort = step_bucket(Steps(max_steps_plus_one) - 1) << 5 | is_finite << 4 | (waiver() != 0) << 3 | of_class();
#pragma unroll
        for (u32 operand = 0; operand < ARITY; ++operand) {
            Bin* const bin = find(counters, 1u << 31 | operand << 24 | From::binade(last.bits[operand]) << 11 | sort);
            if (!bin) continue;
            atomicAdd(&bin->count, u64(count));
            raise_to(bin->max_steps_plus_one, max_steps_plus_one);
            raise_to(bin->inverted_first_bits, ~u64(From::Bits(~inverted_first.bits[operand])));
            raise_to(bin->last_bits, u64(last.bits[operand]));
            raise_to(bin->max_abs_bits, max_abs_bits);
        }
        if (HAS_REGIONS) {
            auto& region = counters.regions[(last.a() >> REGION_BITS << (16 - REGION_BITS)) + (last.b() >> REGION_BITS)];
            atomicAdd(&region.differing, u64(count));
            if (of_class() != Within && waiver() == 0) atomicAdd(&region.failing, u64(count));
        }
        if (waiver() != 0) {
            atomicAdd(&counters.waivers[waiver() - 1].count, u64(count));
            raise_to(counters.waivers[waiver() - 1].steps, u64(max(max_steps_plus_one, 1u) - 1));
        }
    }

    static JUDGE_INLINE Bin* find(Counters& counters, u32 key) {
        const u32 home = mix(key);
#pragma unroll 1
        for (u32 probe = 0; probe < MAX_PROBES; ++probe) {
            Bin& bin = counters.bins[(home + probe) % BINS];
            const u32 owner = bin.key != 0 ? bin.key : atomicCAS(&bin.key, 0u, key);
            if (owner == 0 || owner == key) return &bin;
        }
        return nullptr;
    }
};

// Whether a thread adds a difference to the current group, and whether it holds that group's totals.
struct Role {
    bool is_member;
    bool is_holder;

    // Raises the holder's maximum to the greatest value of the members.
    template <class T>
    JUDGE_INLINE void raise(T& greatest, T value) const {
        const T of_members = warp_max(is_member ? value : T(0));
        if (is_holder) greatest = max(greatest, of_members);
    }
};

// The groups of one warp. All of its differences must share `a`, unless that is their only operand.
struct Groups {
    DifferenceGroup own;
    u32 used = 0;

    static JUDGE_INLINE u32 key_of(Operands x, const Verdict& verdict) {
        u32 place = From::binade(x.bits[ARITY - 1]);
        if (HAS_REGIONS) place = place << 10 | x.b() >> REGION_BITS;
        // The key needs the binade of `b` too, since in a sweep of all 2^48 triples one warp may see several values of `b`.
        if (ARITY == 3 && !IS_WIDE) place = place << 10 | From::binade(x.b());
        return place << (IS_WIDE ? 13 : 12) | step_bucket(verdict.steps) << 7 | verdict.waiver << 3 | verdict.of_class;
    }

    // Takes one difference from each thread that has one.
    JUDGE_INLINE void add(Counters& counters, bool differs, Operands x, const Verdict& verdict, double distance) {
        const u32 own_key = key_of(x, verdict);
        for (u32 waiting = votes_for(differs); waiting != 0;) {
            const u32 key = from_lane(own_key, __ffs(waiting) - 1);
            const bool is_member = differs && own_key == key;
            const u32 members = votes_for(is_member);
            waiting &= ~members;

            bool is_holder = own.count != 0 && own.key == key;
            if (votes_for(is_holder) == 0) {
                if (used == WARP) flush(counters);
                is_holder = own_lane() == used++;
            }
            const Role role{is_member, is_holder};
            role.raise(own.max_steps_plus_one, u32(verdict.steps + 1));
            role.raise(own.max_abs_bits, bits_of(distance));
#pragma unroll
            for (u32 operand = ARITY > 1; operand < ARITY; ++operand) {
                role.raise(own.inverted_first.bits[operand], From::Bits(~x.bits[operand]));
                role.raise(own.last.bits[operand], x.bits[operand]);
            }
            if (is_holder) {
                own.key = key;
                own.count += __popc(members);
                if (ARITY > 1) own.inverted_first.bits[0] = ~(own.last.bits[0] = x.a());
            }
        }
    }

    JUDGE_INLINE void flush(Counters& counters) {
        if (own.count != 0) own.flush(counters);
        *this = {};
    }
};

}  // namespace ulpsweep_judge
