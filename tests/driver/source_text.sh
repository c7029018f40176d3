#!/bin/sh
# Source files as editors and web pages leave them, and text that must stay text in generated code.
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/expect.sh"

write() { printf '%b' "$1" >text.arr; }
rejected() {
    write "$1"
    says 1 "$2" arrc check text.arr
}

given 1
write '\0357\0273\0277entry main (x: i32) =\r\n  -- caf\0351\r\n  x + 1\r\n'
prints 2i32 arrc run --backend=interpreter text.arr
write 'def x = y -- a\n'
says 1 'text.arr:1:9: error' arrc check text.arr
mv err clean
rejected '\0357\0273\0277def x = y -- a\r\n' error
holds cmp -s clean err
write 'entry main (x: i32) = x -- a\r + 1\r'
says 0 'text.arr:1:29: warning: this comment goes on past a carriage return' arrc check text.arr
write 'entry main (x: i32) = x -- a\r\r\n'
holds [ -z "$(arrc check text.arr 2>&1)" ]

rejected 'def x =\0302\02401' '1:8: error: unexpected character U+00A0, a no-break space'
rejected 'def x =\02401' 'a no-break space'
rejected 'def x = \0342\0200\0234a\0342\0200\0235' 'U+201C, a curly quote'
rejected 'def x = 1 \0342\0210\0222 2' 'U+2212, a minus sign'
rejected 'def x\0342\0200\0213 = 1' 'U+200B, an invisible character'
rejected 'def caf\0351 = 1' 'unexpected byte 0xe9'
rejected '\0377\0376d\0e\0f\0' 'save it as UTF-8'

given ''
write 'entry main = (010, 0099, 0b101, 0xffffffffffffffffu64)'
prints '10i32\n99i32\n5i32\n18446744073709551615u64' arrc run --backend=interpreter text.arr

echo 'import "text"' >other.arr
rejected 'import "other"' 'import cycle: text.arr imports itself'
rejected 'import "absent"' 'cannot find the import "absent"'

# The folder's name ends a C comment, and holds a trigraph and a format.
folder='é "%n%s" ??/*'
mkdir -p "$folder"
cat >"$folder/odd.arr" <<'END'
-- */ %n "
def (x: i32) */ (y: i32) = x / y
type pair' = {left': i32, right': i32}
entry pair' (x: i32) : pair' = {left' = x, right' = x}
entry main (xs: []i32) =
  map (\x -> assert (x */ 1 != i32.i64 (length "*/ %n \" {} ??/")) x) xs
END
given '[14]'
for options in --backend=interpreter --backend=c '--backend=cuda -d sim'; do
    # shellcheck disable=SC2086 # Several words.
    says 1 '(length "*/ %n \" {} ??/")' arrc run -q $options "$folder/odd.arr"
    holds grep -qF "at $folder/odd.arr:6:14" err
done
for backend in c opencl cuda; do
    prints '' arrc --library --backend=$backend "$folder/odd.arr" -o odd
    prints '' cc -std=c11 -Wall -Werror -fsyntax-only odd.c
    prints '' python3 -m json.tool odd.json /dev/null
done
finish
