#!/bin/sh
# prepare.sh TARGET FOLDER, from the project's root: makes the seeds and the dictionary for a run.
set -eu
target=$1 folder=$2

case $target in
syntax | source) parser='compiler/syntax/*.c compiler/elaborate/attribute.c' ;;
imp) parser='backend_gpu/imp/parse*.c backend_gpu/imp/spelling.c compiler/core/prim.h' ;;
values) parser='runtime/formats/reader.c runtime/formats/literal.c runtime/formats/decimal.c runtime/prim.c' ;;
server) parser='runtime/executable/server*.c' ;;
tuning) parser='runtime/tuning* tests/fuzz/targets/tuning.c' ;;
ptx) parser='simulator/ptx/*.c simulator/ops/*.c' ;;
signature) parser='libarrc/kernel/*.c' ;;
json | test_block) parser=$(find driver -name "$target.c") ;;
*) parser="runtime/formats/$target*.c" ;;
esac

rm -rf "$folder/seeds"
mkdir -p "$folder/seeds" "$folder/corpus"

# The dictionary is every word in the parser's own strings.
# shellcheck disable=SC2086 # They are patterns.
grep -hv '^#include' $parser | sed "s/'\"'//g" | grep -oE '"([^"\]|\\.)*"' | tr '" |`' '\n' |
    grep -xE '[^\]{1,32}' | sort -u | sed 's/.*/"&"/' >"$folder/dictionary"

# Short inputs mutate better, so each paragraph of a seed is one too.
tests/fuzz/seeds.sh "$target" cp --backup=numbered -t "$folder/seeds"
awk -v RS= -v stem="$folder/seeds/paragraph" '{ print >(stem NR); close(stem NR) }' "$folder"/seeds/*
