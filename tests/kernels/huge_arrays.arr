-- Stored arrays of more than 2^31 elements. They take 5 GB.
-- ==
-- entry: mapped scanned kept counted sorted rows neighbours turned multiplied
-- compiled input { 2147549184i64 } output { true }

import "std/sort"

-- The length is a multiple of 65,536, so each byte is there equally often.
def bytes (n: i64) = opaque (tabulate n (\i -> u8.i64 (i + (i >> 31))))

def expected (i: i64) = u8.i64 (i + (i >> 31))

def holds_for [n] 'a (test: i64 -> a -> bool) (xs: [n]a) = and (map2 test (iota n) (opaque xs))

entry mapped (n: i64) = holds_for (\i x -> x == 3 * expected (n - 1 - i)) (map (* 3) (reverse (bytes n)))

entry scanned (n: i64) =
  let sums = opaque (scan (+) 0 (bytes n))
  in holds_for (\i sum -> sum - (if i == 0 then 0 else sums[i - 1]) == expected i) sums

entry kept (n: i64) =
  let all = filter (\x -> x != 7 || opaque true) (bytes n)
  in length all == n && holds_for (\i x -> x == expected i) all

entry counted (n: i64) =
  let counts = hist (+) 0 2 (map (\x -> i64.bool (x == 9)) (bytes n)) (replicate n 1i64)
  in counts[0] == n - n / 256 && counts[1] == n / 256

entry sorted (n: i64) = holds_for (\i x -> i64.u8 x == i / (n / 256)) (sort.u8.keys (bytes n))

entry rows (n: i64) =
  let height = n / 3
  let table = tabulate_2d height 3 (\i j -> u8.i64 (i >> 22) + u8.i64 j)
  in holds_for (\flat x -> x == u8.i64 (flat / 3 >> 22) + u8.i64 (flat % 3)) (flatten (opaque table))

def matrix (n: i64) = unflatten (bytes (n / 65536 * 65536))

def holds_at [h] [w] 'a (test: i64 -> i64 -> a -> bool) (xss: [h][w]a) =
  holds_for (\flat x -> test (flat / w) (flat % w) x) (flatten (opaque xss))

entry neighbours (n: i64) =
  let h = n / 65536
  let a = matrix n
  let cell at i j = at (i64.max 0 (i - 1)) j + 3 * at i ((j + 1) % 65536) : u8
  in holds_at (\i j x -> x == cell (\i j -> expected (i * 65536 + j)) i j)
              (tabulate_2d h 65536 (cell (\i j -> a[i, j])))

entry turned (n: i64) =
  holds_at (\j i x -> x == expected (i * 65536 + j) + 1) (map (map (+ 1)) (transpose (matrix n)))

entry multiplied (n: i64) =
  let depth = opaque 2
  let operand count = opaque (tabulate_2d count depth (\i k -> u8.i64 (i >> 8 * k)))
  let columns = operand 65536
  let product = map (\xs -> map (\ys -> u8.sum (map2 (*) xs ys)) columns) (operand (n / 65536))
  in holds_at (\i j x -> x == u8.i64 (i * j + (i >> 8) * (j >> 8))) product
