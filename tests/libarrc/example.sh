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

# It comes before each kernel's figure.
process_total() { grep -o "\"$1\": [0-9]*" statistics | sed -n '1s/.* //p'; }
export ARR_SIM_STATS="$work/statistics"
prints 164175.0 "$@" "$backend" ${device:+"$device"}
holds [ ! -s err ]
# The array stays on the device: only the total comes back.
if [ "$backend" = cuda ]; then
    holds [ "$(process_total h2d_bytes)" -eq 0 ]
    holds [ "$(process_total d2h_bytes)" -lt 100 ]
fi
finish
