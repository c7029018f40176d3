-- Arrays that a thread makes and carries through loops and branches, at a constant width that fits
-- registers and at one known only at run time.
-- ==
-- entry: constant_width
-- input { [0i64, 1i64, 2i64, 5i64, 6i64] }
-- output { [[62i64, 291i64, 8i64, 8i64],
--           [129i64, 86i64, 17i64, 14i64],
--           [248i64, 68i64, 65i64, 20i64],
--           [1521i64, 68i64, 156i64, 38i64],
--           [2449i64, 291i64, 255i64, 44i64]] }

-- ==
-- entry: any_width
-- input { 3i64 [0i64, 1i64, 2i64, 5i64, 6i64] }
-- output { [[62i64, 291i64, 8i64, 8i64],
--           [129i64, 86i64, 17i64, 14i64],
--           [248i64, 68i64, 65i64, 20i64],
--           [1521i64, 68i64, 156i64, 38i64],
--           [2449i64, 291i64, 255i64, 44i64]] }
-- input { 140i64 [0i64, 1i64, 2i64, 5i64, 6i64] }
-- output { [[2355640i64, 66736005i64, 914620i64, 914620i64],
--           [6968360i64, 9156070i64, 914629i64, 676130i64],
--           [10745980i64, 1013320i64, 48335035i64, 683390i64],
--           [31940650i64, 1013320i64, 1833137709i64, 705170i64],
--           [45900050i64, 66736005i64, 54771342812i64, 712430i64]] }

def digest [n] (xs: [n]i64) : i64 = i64.sum (map2 (\i x -> (i + 1) * x) (iota n) xs)

-- Three arrays change places, and the new one reads its neighbours in an old one.
def relay (width: i64) (seed: i64) : i64 =
  let start = tabulate width (+ seed)
  let (a, b, c) =
    loop (a: [width]i64, b: [width]i64, c: [width]i64) = (start, reverse start, replicate width 1)
    for _i < seed do
      (map2 (+) (rotate 1 a) c, a, b)
  in digest a + 3 * digest b + 7 * digest c

-- A fresh array, a column or a row.
def choose [width] (table: [width][width]i64) (seed: i64) : i64 =
  digest (if seed % 3 == 0 then scan (+) 0 table[2] else if seed % 3 == 1 then table[:, 1] else table[1])

-- Updated in place in some iterations, and replaced in the others.
def mixed (width: i64) (seed: i64) : i64 =
  digest (loop xs = iota width for i < seed do
            if i % 2 == 0 then xs with [i % width] = xs[0] + 9 else scan (+) 0 xs)

def shrinking (width: i64) (seed: i64) : i64 =
  digest (loop (xs: []i64) = iota width for i < seed do filter (\x -> x % 7 != i) (map (+ 1) xs))

def all_of (width: i64) (seeds: []i64) =
  let table = tabulate_2d width width (\i j -> 10 * i + j)
  in map (\seed -> [relay width seed, choose table seed, mixed width seed, shrinking width seed]) seeds

entry constant_width (seeds: []i64) = all_of 3 seeds
entry any_width (width: i64) (seeds: []i64) = all_of width seeds
