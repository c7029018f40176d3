#!/bin/sh
# Runs an example that chains arr with a hand-written kernel: example.sh ARRC cuda|opencl COMMAND...
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/../driver/expect.sh"
backend=$2
shift 2
device=
[ "$backend" = opencl ] || device=sim

write_sum probe.arr
arrc test --backend="$backend" ${device:+--device=$device} --skip-without-device probe.arr >out 2>&1
[ $? -ne 77 ] || skip "$(cat out)"
if [ $# -gt 1 ]; then "$1" -c 'import numpy' 2>/dev/null || skip "$1 has no NumPy"; fi

export ARR_SIM_STATS="$work/statistics"
prints 164175.0 "$@" "$backend" ${device:+"$device"}
holds [ ! -s err ]
# The array stays on the device: only the total comes back.
if [ "$backend" = cuda ]; then
    holds grep -Eq '"h2d_bytes": 0\b' statistics
    holds grep -Eq '"d2h_bytes": [0-9]{1,2}\b' statistics
fi
finish
