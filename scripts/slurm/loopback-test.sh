#!/usr/bin/env bash
# Tries submit.sh on a real one-node Slurm, with one task killed and requeued, and then with one cancelled.
# It needs root, a C compiler, and Debian's slurm-wlm, munge and iproute2. ULPSWEEP names the program.
set -euo pipefail
here=$(dirname "$(realpath "$0")")

# In namespaces of their own the daemons see only loopback, and end when this script does.
if [[ ${1:-} != --inside ]]; then
  ULPSWEEP=$(realpath "$(command -v "${ULPSWEEP:-ulpsweep}")")
  work=$(mktemp -d)
  export ULPSWEEP
  if ! unshare --net --uts --pid --mount-proc --kill-child "$here/loopback-test.sh" --inside "$work"; then
    echo "FAILED; the logs are in $work" >&2
    exit 1
  fi
  exec rm -rf "$work"
fi
work=$2
cd "$work"

check() {
  "${@:2}" || { echo "not so: $1" >&2 && exit 1; }
  echo "ok: $1"
}

eventually() {
  for _ in {1..180}; do
    "$@" && return
    sleep 1
  done
  return 1
}

job_has() { scontrol show job "$1" | grep -E "$2" >/dev/null; }
node_is_idle() { [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]]; }
# A report's summary, less what differs between any two runs.
summary() { { "$ULPSWEEP" show --json "$1" || true; } | sed -E 's/.*"sweeps"://; s/"(run_id|seconds)":[^,}]*//g'; }
run_id() { { "$ULPSWEEP" show --json "$1" || true; } | grep -o '"run_id":"[^"]*"' | sort -u; }

start_slurm() {
  hostname localhost
  ip link set lo up
  # getaddrinfo finds no IPv4 address at all on a machine that has only 127.0.0.1.
  ip address add 127.0.0.2/8 dev lo
  chmod 755 .
  mkdir state spool
  mungekey --create --keyfile munge.key
  munged --key-file "$work/munge.key" --socket "$work/munge.socket" \
    --pid-file "$work/munge.pid" --log-file "$work/munge.log" --seed-file "$work/munge.seed"
  export SLURM_CONF=$work/slurm.conf
  cat >"$SLURM_CONF" <<END
ClusterName=loopback
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$work/munge.socket,cred_expire=10
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/pgid
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=2,batch_sched_delay=0
SlurmdParameters=config_overrides
MailProg=/bin/true
NodeName=localhost NodeAddr=127.0.0.1 CPUs=3
PartitionName=all Nodes=localhost Default=YES
END
  slurmctld -D &>slurmctld.log &
  slurmd -D &>slurmd.log &
  check "$(sinfo --version) is up" eventually node_is_idle
}

# A multiply that truncates. In the first try of task 2 it stalls, and names the run's process in the file STALL.
cat >mul.c <<'END'
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
uint16_t mul(uint16_t a, uint16_t b) {
    const char *task = getenv("SLURM_ARRAY_TASK_ID"), *stall = getenv("STALL");
    if (stall && task && atoi(task) == 2 && !getenv("SLURM_RESTART_COUNT")) {
        FILE *file = fopen(stall, "w");
        fprintf(file, "%d\n", getppid());
        fclose(file);
        pause();
    }
    union { uint32_t bits; float value; } x = {(uint32_t)a << 16}, y = {(uint32_t)b << 16};
    x.value *= y.value;
    return x.bits >> 16;
}
END
cc -O2 -shared -fPIC -o mul.so mul.c
cat >suite.toml <<'END'
[[sweep]]
op = ["exp", "log", "sin"]
on = "cpu"

[[sweep]]
op = "mul"
format = "bf16"
lib = "./mul.so:mul"
range = "b=0x3f81..0x3f84"
ulp = 0
END

start_slurm
export SHARDS=3 SHARD_OPTIONS=
submit() { "$here/submit.sh" reports --suite suite.toml --threads 1; }
"$ULPSWEEP" run --suite suite.toml --out reports/unbroken || (($? == 1))
"$ULPSWEEP" nightly --accept reports/unbroken

merge=$(STALL=$work/killed submit)
name=$(ls reports/shards)
check "task 2 is part of the way through" eventually test -s killed
begun=$(run_id "reports/shards/$name/2")
kill -KILL "$(<killed)"
check "the last job ends" eventually job_has "$merge" 'JobState=(COMPLETED|FAILED)'
check "it exits 0" job_has "$merge" 'ExitCode=0:0'
check "task 2 was requeued once" job_has "$((merge - 1))_2" 'Restarts=1 '
check "it continued the run that it began" test "$(run_id "reports/shards/$name/2")" = "${begun:?}"
check "the diff from the unbroken run is empty" grep ' 0 sweeps regressed, 0 improved' "reports/shards/$name/merge.log"
check "the merged report has failures to compare" grep -q '"status":"fail"' <(summary "reports/$name")
check "the summaries are the same" test "$(summary "reports/$name")" = "$(summary reports/unbroken)"
check "the merged report is the last good one" test "$(<reports/last-good)" = "$name"

rm -r reports/shards
merge=$(STALL=$work/cancelled submit)
check "task 2 is part of the way through" eventually test -s cancelled
scancel "$(squeue --noheader --name=ulpsweep-shard --format=%F | sort -u)_2"
check "with task 2 cancelled, the last job exits 3" eventually job_has "$merge" 'ExitCode=3:0'
check "the last good report stays" test "$(<reports/last-good)" = "$name"
name=$(ls reports/shards)
merge=$(RESUME=$name submit)
check "submitted again with RESUME, it passes" eventually job_has "$merge" 'JobState=COMPLETED'
check "the summaries are the same" test "$(summary "reports/$name")" = "$(summary reports/unbroken)"
