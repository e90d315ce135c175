#!/usr/bin/env bash
#SBATCH --job-name=ulpsweep-merge
#SBATCH --requeue
#SBATCH --open-mode=append
# The last job of submit.sh: merge.sbatch SHARDS_DIR COUNT REPORT NIGHTLY_SCRIPT
set -u
shards=$1 count=$2 report=$3 nightly=$4

# The report appears whole or not at all, so this job too can be requeued.
if [[ ! -e $report ]]; then
  folders=()
  for ((task = 1; task <= count; task++)); do folders+=("$shards/$task"); done
  rm -rf "$shards/merged"
  "$ULPSWEEP" merge "${folders[@]}" --out "$shards/merged"
  [[ -e $shards/merged/run.parquet ]] && mv "$shards/merged" "$report" || exit 3
fi
exec "$nightly" --compare "$report"
