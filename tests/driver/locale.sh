#!/bin/sh
# Numbers read and print the same where the user's locale has a decimal comma.
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/expect.sh"

printf 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n' >source
localedef --force -i ./source ./comma 2>/dev/null # Its status is 1: the other categories are missing.
unset LC_ALL
export LOCPATH="$work" LC_NUMERIC=comma
[ "$(locale decimal_point)" = , ] || skip 'localedef, or its character maps, are missing'

echo 'entry main (xs: []f64) = map (* 0.5) xs' >half.arr
for backend in interpreter c; do
    for text in '[2.5e-40, 1234.5]' '2.5e-40\n1234.5\n' '2,5e-40;1.234,5\n'; do
        given "$text"
        prints '[1.25e-40f64, 617.25f64]' arrc run -q --backend=$backend half.arr
    done
done
finish
