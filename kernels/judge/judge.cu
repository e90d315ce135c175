// The judge of one function. It is compiled apart from the subject, and without the subject's flags.
#ifdef ULPSWEEP_OP
#include "ulpsweep/judge/screen.cuh"
#else
#include "ulpsweep/judge/formula/screen.cuh"
#endif
#include "ulpsweep/judge/gather.cuh"
#include "ulpsweep/judge/tally.cuh"
#include "ulpsweep/launch.cuh"

using namespace ulpsweep_judge;

ULPSWEEP_KERNEL(ulpsweep_screen, __grid_constant__ ScreenParams, __launch_bounds__(BLOCK_THREADS)) { screen(p); }
#ifndef ULPSWEEP_OP
ULPSWEEP_KERNEL(ulpsweep_refine, __grid_constant__ ScreenParams, __launch_bounds__(BLOCK_THREADS, 6)) { p.is_screened ? settle(p) : clear_runs(p); }
#endif
ULPSWEEP_KERNEL(ulpsweep_gather, GatherParams) { gather(p); }
ULPSWEEP_KERNEL(ulpsweep_tally, __grid_constant__ TallyParams, __launch_bounds__(BLOCK_THREADS, 6)) { tally(p); }
