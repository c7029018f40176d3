#!/bin/sh
# What a traced program prints, and how Core prints the forms that the first passes remove.
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/expect.sh"

cat >traced.arr <<'END'
entry main (rows: [][]i32) (x: f32) =
  let (turned, y, fits) = #[trace(seen)] (transpose rows, x / 2, x > 0)
  in if fits then turned[0, 0] + i32.f32 y else 0
END
given '[[1, 2], [3, 4]] 5'
for backend in interpreter c; do
    prints 3i32 arrc run -q --backend=$backend traced.arr
    sed 's/[if]32//g' err >trace
    holds grep -qxF 'seen: [[1, 3], [2, 4]] 2.5 true' trace
done

cat >early.arr <<'END'
#[noinline] def cube (x: f64) = x * x * x
def clipped = with_vjp cube (\_ dy -> f64.min 1 dy)
entry main (x: f64) = (jvp cube x 1, vjp clipped (#[trace(at)] x) 5)
END
for word in 'trace "at"' 'call cube' 'differentiate forward' 'differentiate reverse' custom_vjp; do
    says 0 "$word" arrc --emit=core --stop-after=elaborate early.arr
done
given 2
prints '12.0f64\n1.0f64' arrc run -q --backend=interpreter early.arr
finish
