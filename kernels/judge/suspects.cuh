// The list of suspects, which a screen writes and the tally reads.
#pragma once
#include "ulpsweep/judge/warp.cuh"

namespace ulpsweep_judge {

// An input whose results are not plainly right.
struct Suspect {
    // Its distance from the first input of its tile.
    u32 offset;
    u32 want;
    // The result of each lane. Only a packed subject has a second.
    u32 got[2];
    // This has a bit for each lane that the subject never wrote.
    u32 unwritten;

    // The screen and the tally each sum this, which shows whether the list was changed between them.
    JUDGE_INLINE u32 checksum() const {
        return (offset * 0x9e3779b1 ^ got[0]) * 0x85ebca6b + want * 0x27d4eb2f + (unwritten << 16 | got[1]) * 0xc2b2ae35 + 1;
    }
};

// `SuspectList` in src/gpu_judge/wire.rs.
struct SuspectList {
    uint2* entries;
    // Beside results of 16 bits, these hold the second lane and `unwritten`, and the pointer is null where both are
    // always 0. Wide results have one lane and fill their entries, so these then hold the offset and `unwritten`.
    u32* extras;

    JUDGE_INLINE void write(u32 place, const Suspect& suspect, bool is_wide = false) const {
        entries[place] = is_wide ? make_uint2(suspect.want, suspect.got[0]) : make_uint2(suspect.offset, suspect.want << 16 | suspect.got[0]);
        if (extras) extras[place] = is_wide ? suspect.offset << 1 | suspect.unwritten : suspect.unwritten << 16 | suspect.got[1];
    }

    JUDGE_INLINE Suspect read(u32 place, bool is_wide) const {
        const uint2 entry = entries[place];
        const u32 extra = extras ? extras[place] : 0;
        if (is_wide) return {extra >> 1, entry.x, {entry.y, 0}, extra & 1};
        return {entry.x, entry.y >> 16, {entry.y & 0xffff, extra & 0xffff}, extra >> 16};
    }
};

}  // namespace ulpsweep_judge
