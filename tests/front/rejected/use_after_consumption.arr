-- The message shows the later use, the consumption and, where the names differ, the alias.
def clear (xs: *[]i32) = xs with [0] = 0

def direct (xs: *[]i32) = let ys = clear xs in (ys, xs)
--! error at 53 <xs>: `xs` is used after its memory was consumed
--!   note at 42 <xs>: `xs` is consumed here
def alias_used (xs: *[]i32) =
  let view = xs[1:]
  let xs[0] = 1
  in (xs, view)
--! error at 11 <view>: `view` is used after its memory was consumed
--!   note at 7 <xs>: `xs` is consumed here
--!   note at 7 <view>: `view` may share memory with `xs`
def alias_consumed (xs: *[]i32) =
  let same = id xs
  in (clear same, xs[0])
--! error at 19 <xs>: `xs` is used after its memory was consumed
--!   note at 13 <same>: `same` is consumed here
--!   note at 7 <same>: `same` may share memory with `xs`
def through_branch (c: bool) (xs: *[]i32) =
  let either = if c then xs else copy xs
  in (clear either, xs[0])
--! error at 21 <xs>: `xs` is used after its memory was consumed
--!   note at 13 <either>: `either` is consumed here
--!   note at 7 <either>: `either` may share memory with `xs`
def in_one_branch (c: bool) (xs: *[]i32) =
  let n = if c then length (clear xs) else 0
  in xs[n]
--! error at 6 <xs>: `xs` is used after its memory was consumed
--!   note at 35 <xs>: `xs` is consumed here
def both_results_of_a_branch [n] (c: bool) (xs: *[n]i32) =
  let (a, b) = if c then (clear xs, replicate n 0) else (xs, xs)
  in (clear a, b[0])
--! error at 16 <b>: `b` is used after its memory was consumed
--!   note at 13 <a>: `a` is consumed here
--!   note at 11 <b>: `b` may share memory with `a`
def through_closure (xs: *[]i32) =
  let get i = xs[i]
  in (clear xs, get 0)
--! error at 17 <get>: `get` is used after its memory was consumed
--!   note at 13 <xs>: `xs` is consumed here
--!   note at 7 <get>: `get` may share memory with `xs`
def through_constructor [n] (xs: *[n]i32) =
  let boxed = #box xs : #box ([n]i32)
  in (clear xs, boxed)
--! error at 17 <boxed>: `boxed` is used after its memory was consumed
--!   note at 13 <xs>: `xs` is consumed here
--!   note at 7 <boxed>: `boxed` may share memory with `xs`
def earlier_operand (xs: *[]i32) = (xs, clear xs)
--! error at 37 <xs>: `xs` is used after its memory was consumed
--!   note at 47 <xs>: `xs` is consumed here
def other_argument (xs: *[]i64) = scatter xs xs (copy xs)
--! error at 46 <xs>: `xs` is used after its memory was consumed
--!   note at 43 <xs>: `xs` is consumed here
def parts_of_a_result (xs: [](i32, i32)) =
  let (a, b) = unzip (copy xs)
  in (clear a, b)
--! error at 16 <b>: `b` is used after its memory was consumed
--!   note at 13 <a>: `a` is consumed here
--!   note at 11 <b>: `b` may share memory with `a`
