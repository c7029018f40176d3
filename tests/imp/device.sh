# shellcheck shell=sh
# For a test whose second argument is c, opencl, lanes, sim or cuda: sets `backend`, and skips the
# test if there is no such device. Source it after tests/driver/expect.sh.
backend=$2
if [ "$backend" = sim ]; then
    backend=cuda
    export ARR_DEVICE=sim
elif [ "$backend" = lanes ]; then
    backend=opencl
    export ARR_SCHEDULE=cpu
fi
printf -- '-- ==\n-- input { 1 } output { 1 }\nentry main (x: i32) = x\n' >probe.arr
arrc test --backend="$backend" --skip-without-device probe.arr >probe.log 2>&1
[ $? -ne 77 ] || skip "$(tail -n 1 probe.log)"
