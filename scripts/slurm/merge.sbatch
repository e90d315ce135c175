#!/usr/bin/env bash
#SBATCH --job-name=ulpsweep-merge
#SBATCH --requeue
#SBATCH --open-mode=append
# The last job of submit.sh: merge.sbatch PROGRAM SHARDS_DIR COUNT REPORT GATE
set -u
# Exit 1 means a regression, and is also what bash gives for most faults. An unplanned end is a 3.
trap 'exit 3' EXIT
program=$1
shards=$2
count=$3
report=$4
gate=$5

# The report appears whole or not at all, so this job too can be requeued.
if [[ ! -e $report ]]; then
  folders=()
  for ((task = 1; task <= count; task++)); do folders+=("$shards/$task"); done
  rm -rf "$shards/merged"
  "$program" merge "${folders[@]}" --out "$shards/merged"
  [[ -e $shards/merged/run.parquet ]] && mv "$shards/merged" "$report" || exit 3
fi
"$program" nightly --compare "$report" --gate "$gate"
code=$?
trap - EXIT
exit $((code <= 3 ? code : 3))
