#!/bin/sh
# api.sh ARRC DEVICE: builds a library without warnings, links it beside another, and calls it.
# shellcheck source=tests/library/building.sh
. "$(dirname "$0")/building.sh"

exported() { nm -g --defined-only "$1" | awk '{ print $3 }' | sort; }

holds library "$here/demo.arr" -o demo
holds library "$here/../imp/programs/host.imp" -o other --prefix=second
holds compile -c demo.c other.c
for test in values context; do
    holds link "$here/${test}_test.c" demo.o other.o -o $test
    says 0 'checks held' ./$test
    holds test ! -s err
done

exported demo.o >defined
grep -v '^//' demo.h | grep -o 'demo_[a-z0-9_]*(' | tr -d '(' | sort >declared
holds cmp defined declared
grep -o '"demo_[a-z0-9_]*"' demo.json | tr -d '"' | sort >listed
grep -v '^demo_context_\|^demo_get_tuning_' declared >of_program
holds cmp listed of_program
holds test "$(exported other.o | grep -cv '^second_')" -eq 0
holds test "$(nm -u demo.o | grep -cwE '_?exit|abort|__assert_fail|perror')" -eq 0
finish
