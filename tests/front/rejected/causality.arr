-- A size must be computed before anything that needs it.
type option 't = #none | #some t

def empty_array (xs: []i32) =
  let before = []
--! error at 16 <[]>: this needs the size `size2` before it is computed
--!   note: its type is `[0][size2]i32`
--!   note at 17 <filter (> 0) xs>: `size2` is a size of this result that is known only at run time
  in before ++ [filter (> 0) xs]
def function_first (xs: []i32) = length <| filter (> 0) xs
--! error at 34 <length>: this needs the size `size2` before it is computed
--!   note: its type is `[size2]i32 -> i64`
--!   note at 44 <filter (> 0) xs>: `size2` is a size of this result that is known only at run time
def lambda_first (xs: []i32) = let first = \ys -> ys[0] in first (filter (> 0) xs)
--! error at 45 <ys>: this needs the size `size2` before it is computed
--!   note: its type is `[size2]i32`
--!   note at 67 <filter (> 0) xs>: `size2` is a size of this result that is known only at run time
def other_branch (c: bool) (xs: []i32) : option ([]i32) =
  if c then #none else #some (filter (> 0) xs)
--! error at 13 <#none>: this needs the size `size3` before it is computed
--!   note: its type is `#none | #some ([size3]i32)`
--!   note at 31 <filter (> 0) xs>: `size3` is a size of this result that is known only at run time
def ambiguous_rows = length ([] : [][]i32)
--! error at 30 <[]>: a size in the type `[0][]i32` is ambiguous; annotate it
def ambiguous_hole = i32.sum ???
--! error at 30 <???>: a size in the type `[]i32` is ambiguous; annotate it
