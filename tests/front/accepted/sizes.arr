-- Each annotation holds only if the size is inferred exactly.
def joined [n] [m] (a: [n]i32) (b: [m]i32) : [n + m]i32 = a ++ b
def slices [n] (xs: [n]i32) (a: i64) (b: i64) : ([b]i32, [b - a]i32, [n - a]i32, [n]i32, [b - a]i32) =
  (xs[:b], xs[a:b], xs[a:], xs[::-1], xs[b:a:-1])
def ranges (a: i64) (b: i64) : ([b]i64, [b - a]i64, [b - a + 1]i64) = (0..<b, a..<b, a...b)
def through_let (n: i64) : [n * 2 + 1]i64 = let a = n * 2 let b = a + 1 in iota b
def from_context [n] (xs: [n]i32) : [n](i32, bool) = zip xs (rep true)
def inverted [n] [m] (xs: [n * m]i32) : [n][m]i32 = unflatten xs
def field_as_size (r: {count: i64}) : [r.count]i64 = iota r.count
def coerced [n] (xs: [n][]i32) : [n][3]i32 = xs :> [][3]i32
def named_size (xs: []i32) = let [k] (ys: [k]i32) = filter (> 0) xs in zip ys (iota k)
def piped (xs: []i32) = xs |> filter (> 0) |> map (+ 1) |> length
def equal_differences (c: bool) = uncurry zip (if c then ([1], [2]) else ([1, 2], [3, 4]))
def parameter_in_branch (c: bool) xs : []i32 = if c then xs else filter (> 0) xs
def swapping_loop [n] (a: [n]i32) (b: [n]i32) : ([n]i32, [n]i32) = loop (a, b) for _i < 3 do (b, a)
def growing_together (n: i64) =
  let (a, b) = loop (a, b) = ([0i32], [true]) for _i < n do unzip (zip a b ++ zip a b)
  in zip a b
def size_polymorphic_recursion [n] (xs: [n]i32) : [n]i32 =
  if n == 0 then xs else sized n (size_polymorphic_recursion (tail xs) ++ [xs[0]])
def hidden_in_function (n: i64) = map id (uncurry (\a () -> \() -> iota a) (n, ()) ())
def local_caller (n: i64) = let call f = f n in (call iota, call (\m -> iota (m + 1)))
def ignores_size : (k: i64) -> [k]i32 -> i32 = \_ _ -> 0

def evens = filter (\x -> x % 2 == 0) (iota 10)
def constant_has_one_size = zip evens evens

-- Sizes agree where the functions in them take the same sizes from their contexts.
def same_instances (k: i64) (xs: []i32) =
  ( map2 (+) (iota (length (rep 0 : [k]i32))) (iota (length (rep 0 : [k]i32)))
  , map2 (+) (iota (length (filter (> 0) xs))) (iota (length (filter (> 0) xs)))
  )
