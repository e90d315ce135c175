#!/usr/bin/env bash
#SBATCH --job-name=ulpsweep-shard
#SBATCH --requeue
#SBATCH --open-mode=append
# One task of submit.sh's array: shard.sbatch SHARDS_DIR COUNT RUN OPTIONS...
set -u
shards=$1 count=$2 task=$SLURM_ARRAY_TASK_ID
shift 2

"$ULPSWEEP" run "$@" --shard "$task/$count" --out "$shards/$task" --resume
code=$?

# Slurm requeues by itself after preemption or a lost node, but not when only the program is killed.
if ((code == 128 + 9 && ${SLURM_RESTART_COUNT:-0} < 3)); then
  scontrol requeue "${SLURM_ARRAY_JOB_ID}_$task"
fi
# A failing sweep is a result, and the last job says whether it is a new one.
exit $((code == 1 ? 0 : code))
