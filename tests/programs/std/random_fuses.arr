-- The numbers are made where they are used: no array of them exists.
-- ==
-- input { 1000i64 } output { true }
-- structure { par 1 }
import "std/random"

def main (n: i64) = f32.abs (f32.sum (tabulate n (random.f32.normal 1 0 1)) / f32.i64 n) < 0.1
