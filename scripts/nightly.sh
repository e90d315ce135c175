#!/usr/bin/env bash
# Runs a suite into a dated folder, and compares it with the last good one. docs/nightly.md has the rules.
#
#   scripts/nightly.sh [REPORTS_DIR] [RUN OPTIONS...]   by default: reports/nightly --suite nightly
#   scripts/nightly.sh --compare REPORT                 only compares, for a report that was made elsewhere
#   scripts/nightly.sh --accept REPORT                  makes a report the last good one, failures and all
#
# ULPSWEEP names the program. Exit codes: 0 no regression, 1 a regression, 2 bad usage, 3 could not finish.
set -euo pipefail
# Bash exits 1 for a full disk, an unset variable and much else, none of which may read as a regression.
# So any end but a call of `finish` is a 3.
trap 'exit 3' EXIT
ulpsweep=${ULPSWEEP:-ulpsweep}

finish() {
  trap - EXIT
  exit "$1"
}

stop() {
  echo "nightly: $2" >&2
  finish "$1"
}

# Runs ulpsweep and leaves its exit code in $code, where a crash or a kill counts as 3.
attempt() {
  code=0
  "$ulpsweep" "$@" || code=$?
  ((code <= 3)) || code=3
}

# `last-good` is a file that holds a name. A link would put one report twice into REPORTS_DIR/*/summary.parquet.
promote() {
  basename "$1" >"$1/../.last-good.$$"
  mv "$1/../.last-good.$$" "$1/../last-good"
  echo "nightly: the last good report is now $1"
}

# Leaves the report's own exit code in $verdict. `show` also writes the pages, if asked.
inspect() {
  local json
  verdict=0
  json=$("$ulpsweep" show --json "$@") || verdict=$?
  [[ -n $json ]] || finish $((verdict == 2 ? 2 : 3))
  [[ $json == *'"shards":1,'* ]] || stop 2 "$1 is one shard of a run; merge the shards first"
}

accept() {
  inspect "$1"
  ((verdict <= 1)) || stop 3 "$1 did not finish or has errors, so it cannot be a baseline"
  promote "$1"
}

compare() {
  local report=$1 reports baseline
  reports=$(dirname "$report")
  inspect "$report" --html "$report/report.html" --junit "$report/junit.xml"
  if [[ -e $reports/last-good ]]; then
    baseline=$reports/$(<"$reports/last-good")
    printf '\nagainst %s\n' "$baseline"
    rm -rf "$report/diff"
    attempt diff "$baseline" "$report" --out "$report/diff" --html "$report/diff.html"
    # A wrapper around the program may exit 1 too, without comparing anything.
    [[ $code != 1 || -e $report/diff/changes.parquet ]] || code=3
  else
    printf '\nnightly: there is no last good report yet, so this one stands on its own verdict\n'
    code=$verdict
  fi
  ((verdict <= 1)) || stop 3 "$report did not finish or has errors"
  case $code in
    0) promote "$report" ;;
    1) stop 1 "if these results are right, accept them: $(printf '%q --accept %q' "$0" "$report")" ;;
    *) stop "$code" "could not compare; mend $reports/last-good, or --accept a report" ;;
  esac
}

command -v "$ulpsweep" >/dev/null || stop 2 "cannot find $ulpsweep; put it on PATH, or name it in ULPSWEEP"
reports=reports/nightly
case ${1:-} in
  -h | --help) exec sed -n '2,8s/^# \?//p' "$0" ;;
  --accept | --compare)
    [[ $# == 2 && -d $2 ]] || stop 2 "$1 takes one report's folder"
    "${1#--}" "$(realpath -- "$2")"
    finish 0
    ;;
  '' | -*) ;;
  *) reports=$1 && shift ;;
esac

suite=(--suite nightly)
for option; do
  case ${option%%=*} in
    --suite) suite=() ;;
    --out | --resume | --shard | --baseline) stop 2 "${option%%=*} is for \`ulpsweep run\`, not for this script" ;;
  esac
done

mkdir -p "$reports"
# Names sort by time, and the process id keeps apart two runs that begin in one second.
report=$reports/$(date -u +%Y%m%dT%H%M%SZ)-$$
attempt run "${suite[@]}" --out "$report" "$@"
[[ $code != 2 && -e $report/run.parquet ]] || stop $((code == 2 ? 2 : 3)) "the run made no report"
compare "$report"
finish 0
