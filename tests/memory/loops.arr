-- Host loops whose costs for each step costs.py pins.

entry running_total (steps: i32) (xs: []i32) =
  loop (xs, seen) = (xs, 0) for _i < steps do
    let top = i32.maximum xs in (map (\x -> x * 3 - top) xs, seen + top)

entry chosen_updates [n] (steps: i32) (xs: *[n]i32) =
  loop (xs, log) = (xs, replicate n 0) for i < steps do
    let top = i32.maximum xs in (xs with [i64.i32 top % n] = 0, log with [i] = top)

entry choice_of_updates (steps: i32) (xs: *[]i32) =
  loop xs for i < steps do if i32.sum xs % 2 == 0 then xs with [i] = 1 else xs

entry swap [n] (steps: i32) (xs: *[n]i32) =
  loop xs for i < steps do
    let j = i64.i32 (i32.maximum xs) % n
    let (x, y) = (xs[i], xs[j])
    let xs[i] = y
    let xs[j] = x
    in xs with [0] = xs[i] % 7

entry set_by_host (steps: i32) (xs: *[]i32) = loop xs for i < steps do map (+ 1) (xs with [i] = i)

entry rows_in_place [n] (steps: i32) (xs: [n]i32) =
  let update row =
    loop row = copy row for i < steps do
      let total = i32.sum row in row with [i64.i32 (total + i) % n] = total
  in map update (opaque [xs, reverse xs])

entry over_elements (steps: i32) (xs: *[]i32) =
  loop xs for i < steps do xs with [i + 1] = xs[i] + xs[i + 1]

def element (xs: []i32) (i: i32) = xs[i] * 2

entry through_calls (steps: i32) (xs: []i32) =
  loop s = 0 for i < steps do s * 3 + #[noinline] element xs i

def checksum (xs: []i32) (i: i32) : i32 = if i == 0 then 0 else checksum xs (i - 1) * 3 + xs[i]

entry recursion (steps: i32) (xs: []i32) = checksum xs steps

entry elementwise (steps: i32) (xs: []i32) = loop xs for i < steps do map (\x -> x * x + i) xs

entry row_updates [n] (steps: i32) (xs: [n]i32) =
  loop a = replicate 2 xs for _i < steps do
    let a[1] = map2 (+) a[1] (reverse a[0])
    in a with [0] = map2 (-) a[0] (rotate 1 a[1])

entry branch_on_elements (steps: i32) (xs: []i32) =
  loop ys = xs for i < steps do if xs[i] % 2 == 0 then rotate 1 ys else rotate 2 ys

entry until [n] (steps: i32) (xs: [n]i32) =
  let (clock, _) =
    loop (clock, latest) = (map (& 0) xs, 0) while latest < steps do
      let clock = map (+ 1) (rotate 1 clock) in (clock, i32.maximum clock)
  in clock

entry neutral_from_the_device (steps: i32) (xs: []i32) =
  loop xs for _i < steps do let top = reduce i32.max xs[0] xs in map (\x -> x * 3 - top) xs

entry pair_from_the_device (steps: i32) (xs: []i32) =
  loop xs for _i < steps do
    let better (a, i) (b, j) = if a > b || a == b && i < j then (a, i) else (b, j)
    let (top, at) = reduce better (xs[0], 0) (zip xs (indices xs))
    in map (\x -> x * 3 - top + i32.i64 at) xs

entry scan_from_the_device (steps: i32) (xs: []i32) =
  loop xs for _i < steps do map (* 3) (scan i32.max xs[0] xs)

entry counted_scan_from_the_device (steps: i32) (xs: []i32) =
  loop xs for _i < steps do map (* 3) (scan (\a b -> if b % 2 == 0 then b else a) (xs[0] | 1) xs)

entry histogram_from_the_device (steps: i32) (xs: []i32) =
  loop xs for _i < steps do
    let tops = hist i32.max xs[0] 8 (map (\x -> i64.i32 x & 7) xs) xs
    in map (\x -> x * 3 + tops[x & 7]) xs

entry operator_from_the_device (steps: i32) (xs: []i32) =
  loop xs for _i < steps do
    let pivot = i32.sum xs
    let nearest = reduce (\x y -> if (x ^ pivot) < (y ^ pivot) then x else y) 0 xs
    in map (+ nearest) xs
