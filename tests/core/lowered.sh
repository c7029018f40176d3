#!/bin/sh
# Runs optimise_test's random programs on a backend, against their unoptimised results.
# Usage: lowered.sh OPTIMISE_TEST COUNT ARRC [OPTION]...
set -eu
generator=$1 count=$2 arrc=$3
shift 3
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
"$generator" "$folder" 1 "$count" keep
"$arrc" test --skip-without-device "$@" "$folder"
