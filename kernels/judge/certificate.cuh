// What a screen is given, and the certificate that it makes of each tile.
#pragma once
#include "ulpsweep/judge/input.cuh"
#include "ulpsweep/judge/suspects.cuh"
#include "ulpsweep/range.h"

namespace ulpsweep_judge {

// The structs that the host shares have twins of the same names in src/gpu_judge/wire.rs.
struct Certificate {
    // The digest of the tile's results, with the prediction in the place of each suspect. So it is the digest of the
    // exact results only if the predictions are right and no suspect was missed. The count of inputs that
    // were in range is added to it, and so are the next four counts. Only a prediction has a digest.
    u64 seal;
    u64 suspects;
    // How many inputs have a result that equals the poison, of either subject.
    u64 poisoned;
    // The rest but the checksum are 0 unless the function is a formula. These count the inputs at which any result is
    // right, and those that are left to the CPU.
    u64 unconstrained;
    u64 undecided;
    u64 checksum;
    // One random result of the quick enclosure, and one of the tight one.
    u64 spot_checks[2];
};

struct ScreenParams {
    u64 first_inputs[BATCH_TILES];
    // All results of the first lane, and after room for a whole batch, those of the second.
    const Cell* results;
    // The same from a second run over another fill, or null.
    const Cell* again;
    // The results of the subject that is the reference, or null. It has one lane.
    const Cell* against;
    // Each piece has room in it for all of its inputs.
    SuspectList list;
    u32* piece_counts;
    Certificate* certificates;
    ulpsweep_range range;
    u16 is_ranged;
    u16 nan_bits;
    // The rest serve only formulas.
    u16 zero_any;
    u16 is_screened;
    u64 seed;
    // Each tile has room for `MOST_UNDECIDED`.
    Suspect* undecided;
};

}  // namespace ulpsweep_judge
