#!/bin/sh
# library.sh ARRC DEVICE: builds a library without warnings, links it beside another, and calls it.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/driver/expect.sh
. "$here/../driver/expect.sh"
# shellcheck source=tests/imp/device.sh
. "$here/device.sh"
LD_LIBRARY_PATH=$(dirname "$arrc")/simulator${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export LD_LIBRARY_PATH

compile() { ${CC:-cc} -std=c11 -Wall -Wextra -Wpedantic -Wshadow -Werror "$@"; }
exported() { nm -g --defined-only "$1" | awk '{ print $3 }' | sort; }

holds arrc --backend="$backend" --library "$here/library.arr" -o demo
holds arrc --backend="$backend" --library "$here/programs/host.imp" -o other --prefix=second
holds compile -c demo.c other.c
holds compile -I. -I"$here/../.." "$here/library_caller.c" demo.o other.o -lm -ldl -o caller
says 0 'checks held' ./caller
holds test ! -s err

exported demo.o >defined
grep -o 'demo_[a-z0-9_]*(' demo.h | tr -d '(' | sort >declared
holds cmp defined declared
grep -o '"demo_[a-z0-9_]*"' demo.json | tr -d '"' | sort >listed
grep -v '^demo_context_\|^demo_get_tuning_' declared >of_program
holds cmp listed of_program
says 0 '"project": "demo_project_opaque_point_x"' python3 -m json.tool demo.json
holds test "$(exported other.o | grep -cv '^second_')" -eq 0
says 1 'choose another with --prefix' arrc --library "$here/library.arr" -o arr
finish
