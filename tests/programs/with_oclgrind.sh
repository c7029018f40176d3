#!/bin/sh
# Runs a command with Oclgrind, all its checks on, as the only OpenCL platform. It reports on
# standard error and leaves the exit status alone. Its own launcher does not reach a dlopen.
for driver in /usr/lib/oclgrind /usr/lib/*/oclgrind /usr/lib /usr/lib64 /usr/local/lib; do
    [ -e "$driver/liboclgrind-rt-icd.so" ] || continue
    export OCL_ICD_VENDORS="$driver/liboclgrind-rt-icd.so"
    export OCLGRIND_DATA_RACES=1 OCLGRIND_UNINITIALIZED=1 OCLGRIND_CHECK_API=1
    "$@"
    exit
done
echo "skipped: Oclgrind is not installed"
exit 77
