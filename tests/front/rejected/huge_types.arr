-- A type that doubles again and again is refused before it takes forever.
def twice x = (x, x)
def times_16 x = twice (twice (twice (twice x)))
def times_65536 x = times_16 (times_16 (times_16 (times_16 x)))
--! error at 21 <times_16 (times_16 (times_16 (times_16 x...>: the type of this has more than 100000 parts

type pair 't = (t, t)
type sixteen 't = pair (pair (pair (pair t)))
type huge = sixteen (sixteen (sixteen (sixteen (sixteen i32))))
--! error at 22 <sixteen (sixteen (sixteen (sixteen i32))...>: the type of this has more than 100000 parts
