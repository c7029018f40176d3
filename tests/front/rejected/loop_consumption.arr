-- A loop that consumes a parameter consumes its initial value, and must own each next one.
def reads_initial (xs: *[]i32) = loop ys = xs for i < 2 do ys with [i] = xs[0]
--! error at 74 <xs>: `xs` is used after its memory was consumed
--!   note at 44 <xs>: `xs` is consumed here
def initial_used_after (xs: *[]i32) = (loop ys = xs for i < 2 do ys with [i] = 0, xs)
--! error at 83 <xs>: `xs` is used after its memory was consumed
--!   note at 50 <xs>: `xs` is consumed here
def next_is_outer [n] (xs: *[n]i32) (other: [n]i32) =
  loop xs for i < 2 do let _ = xs with [i] = 0 in other
--! error at 51 <other>: the loop consumes `xs`, but its next value may share memory with `other`
--!   note at 32 <xs>: it is consumed here
def next_is_shared [n] (a: *[n]i32) (b: *[n]i32) =
  loop (a, _) = (a, b) for i < 2 do let a[i] = 0 in (a, a)
--! error at 53 <(a, a)>: the loop consumes `a`, but its next value may share memory with another loop parameter
--!   note at 41 <a>: it is consumed here
def swapped_in [n] (a: *[n]i32) (b: [n]i32) = loop (a, b) for i < 2 do (b, a with [i] = 0)
--! error at 52 <(a, b)>: this value cannot be consumed; a `copy` of it can
--!   note at 34 <b>: `b` is a parameter without `*`
def result_aliases_body [n] (xs: [n]i32) =
  (loop _ = replicate n 0 for _i < 2 do xs) with [0] = 1
--! error at 4 <loop _ = replicate n 0 for _i < 2 do xs>: this value cannot be consumed; a `copy` of it can
--!   note at 30 <xs>: `xs` is a parameter without `*`
