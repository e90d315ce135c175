#!/usr/bin/env bash
# `ulpsweep nightly` for a Slurm cluster: a job array runs the shards, and a last job merges and compares them.
#
#   scripts/slurm/submit.sh [REPORTS_DIR] [RUN OPTIONS...]   by default: reports/nightly --suite nightly
#
# It prints the last job's id; that job's exit code is the verdict. docs/nightly.md lists the settings.
set -euo pipefail
# Exit 1 means a regression, and is also what sbatch and bash give for most faults. An unplanned end is a 3.
trap 'exit 3' EXIT
here=$(dirname "$(realpath "$0")")

stop() {
  echo "submit: $1" >&2
  trap - EXIT
  exit 2
}

reports=reports/nightly
case ${1:-} in
  -h | --help) exec sed -n '2,6s/^# \?//p' "$0" ;;
  '' | -*) ;;
  *) reports=$1 && shift ;;
esac
# The gate is for the last job, and all other options are for the shards.
gate=changes
options=()
while (($#)); do
  case $1 in
    --gate) gate=${2:-} && shift ;;
    --gate=*) gate=${1#*=} ;;
    *) options+=("$1") ;;
  esac
  shift || true
done
[[ $gate =~ ^(changes|failures)$ ]] || stop "--gate must be changes or failures"
set -- "${options[@]}"
[[ " $* " == *" --suite"[\ =]* ]] || set -- --suite nightly "$@"
count=${SHARDS:-8}
[[ $count =~ ^[1-9][0-9]*$ ]] || stop "SHARDS must be a positive number"
program=$(command -v "${ULPSWEEP:-ulpsweep}") || stop "cannot find ulpsweep; put it on PATH, or name it in ULPSWEEP"
# The jobs get all that they need as arguments, since a site may pass them no environment (SBATCH_EXPORT=NONE).
program=$(realpath "$program")
read -ra shard_options <<<"${SHARD_OPTIONS---gres=gpu:1 --cpus-per-task=8}"
read -ra merge_options <<<"${MERGE_OPTIONS:-}"

# Shards lie a level down, so that REPORTS_DIR/*/summary.parquet holds only whole runs.
name=${RESUME:-$(date -u +%Y%m%dT%H%M%SZ)-$$}
shards=$reports/shards/$name
[[ -z ${RESUME:-} || -d $shards ]] || stop "there is nothing to resume in $shards"
mkdir -p "$shards"
# sbatch reads a % in a log's path as a pattern.
logs=${shards//%/%%}

array=$(sbatch --parsable --array="1-$count" --output="$logs/%a.log" "${shard_options[@]}" \
  "$here/shard.sbatch" "$program" "$shards" "$count" "$@")
# With `afterok`, a lost shard would leave this job waiting for ever, and nobody told.
merge=$(sbatch --parsable --dependency="afterany:${array%;*}" --output="$logs/merge.log" "${merge_options[@]}" \
  "$here/merge.sbatch" "$program" "$shards" "$count" "$reports/$name" "$gate")
echo "submit: array ${array%;*} runs $count shards in $shards; the report will be $reports/$name" >&2
echo "${merge%;*}"
trap - EXIT
