#!/bin/sh
# Both libraries define just what arrc.h declares: exports.sh HEADER STATIC SHARED
set -eu
declared=$(grep -v '^ *//' "$1" | grep -o 'arrc_[a-z_]*(' | tr -d '(' | sort -u)
for defined in "$(nm -g --defined-only "$2")" "$(nm -D --defined-only "$3")"; do
    # A coverage build adds names of its own.
    names=$(echo "$defined" | awk 'NF == 3 && $3 !~ /^(_|mangle_path)/ { print $3 }' | sort -u)
    [ "$names" = "$declared" ] && continue
    printf 'declared:\n%s\ndefined:\n%s\n' "$declared" "$names"
    exit 1
done
