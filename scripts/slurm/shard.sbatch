#!/usr/bin/env bash
#SBATCH --job-name=ulpsweep-shard
#SBATCH --requeue
#SBATCH --open-mode=append
# One task of submit.sh's array: shard.sbatch PROGRAM SHARDS_DIR COUNT RUN OPTIONS...
set -u
# Exit 1 means a regression, which only the last job can find. An unplanned end is a 3.
trap 'exit 3' EXIT
program=$1
shards=$2
count=$3
task=$SLURM_ARRAY_TASK_ID
shift 3

"$program" run "$@" --shard "$task/$count" --out "$shards/$task" --resume
code=$?

# Slurm requeues by itself after preemption or a lost node, but not when only the program is killed.
if ((code == 128 + 9 && ${SLURM_RESTART_COUNT:-0} < 3)); then
  scontrol requeue "${SLURM_ARRAY_JOB_ID}_$task"
fi
# A failing sweep is a result, and the last job says whether it is a new one. Without a report there is no result.
if ((code == 1)); then
  [[ -e $shards/$task/run.parquet ]] && code=0 || code=3
fi
trap - EXIT
exit "$code"
