-- The parallel operators, over the index-based loops of `intrinsics`.

local def at = intrinsics.at

def map [n] 'a 'x (f: a -> x) (as: [n]a) : *[n]x = intrinsics.generate n (\i -> f (at as i))

def map1 [n] 'a 'x (f: a -> x) (as: [n]a) : *[n]x = map f as

def map2 [n] 'a 'b 'x (f: a -> b -> x) (as: [n]a) (bs: [n]b) : *[n]x =
  intrinsics.generate n (\i -> f (at as i) (at bs i))

def map3 [n] 'a 'b 'c 'x (f: a -> b -> c -> x) (as: [n]a) (bs: [n]b) (cs: [n]c) : *[n]x =
  intrinsics.generate n (\i -> f (at as i) (at bs i) (at cs i))

def map4 [n] 'a 'b 'c 'd 'x
         (f: a -> b -> c -> d -> x) (as: [n]a) (bs: [n]b) (cs: [n]c) (ds: [n]d) : *[n]x =
  intrinsics.generate n (\i -> f (at as i) (at bs i) (at cs i) (at ds i))

def map5 [n] 'a 'b 'c 'd 'e 'x
         (f: a -> b -> c -> d -> e -> x)
         (as: [n]a) (bs: [n]b) (cs: [n]c) (ds: [n]d) (es: [n]e) : *[n]x =
  intrinsics.generate n (\i -> f (at as i) (at bs i) (at cs i) (at ds i) (at es i))

-- The result of a zip may be consumed, so it cannot share memory with the arguments. Fusion
-- removes the copy wherever the result is only read.

def zip [n] 'a 'b (as: [n]a) (bs: [n]b) : *[n](a, b) =
  intrinsics.generate n (\i -> (at as i, at bs i))

def zip2 [n] 'a 'b (as: [n]a) (bs: [n]b) : *[n](a, b) = zip as bs

def zip3 [n] 'a 'b 'c (as: [n]a) (bs: [n]b) (cs: [n]c) : *[n](a, b, c) =
  intrinsics.generate n (\i -> (at as i, at bs i, at cs i))

def zip4 [n] 'a 'b 'c 'd (as: [n]a) (bs: [n]b) (cs: [n]c) (ds: [n]d) : *[n](a, b, c, d) =
  intrinsics.generate n (\i -> (at as i, at bs i, at cs i, at ds i))

def zip5 [n] 'a 'b 'c 'd 'e
         (as: [n]a) (bs: [n]b) (cs: [n]c) (ds: [n]d) (es: [n]e) : *[n](a, b, c, d, e) =
  intrinsics.generate n (\i -> (at as i, at bs i, at cs i, at ds i, at es i))

def unzip [n] 'a 'b (rows: [n](a, b)) : ([n]a, [n]b) = intrinsics.unzip rows
def unzip2 [n] 'a 'b (rows: [n](a, b)) : ([n]a, [n]b) = intrinsics.unzip rows
def unzip3 [n] 'a 'b 'c (rows: [n](a, b, c)) : ([n]a, [n]b, [n]c) = intrinsics.unzip rows

def unzip4 [n] 'a 'b 'c 'd (rows: [n](a, b, c, d)) : ([n]a, [n]b, [n]c, [n]d) =
  intrinsics.unzip rows

def unzip5 [n] 'a 'b 'c 'd 'e (rows: [n](a, b, c, d, e)) : ([n]a, [n]b, [n]c, [n]d, [n]e) =
  intrinsics.unzip rows

def reduce [n] 'a (op: a -> a -> a) (neutral: a) (xs: [n]a) : a =
  intrinsics.reduce false op neutral n (at xs)

def reduce_comm [n] 'a (op: a -> a -> a) (neutral: a) (xs: [n]a) : a =
  intrinsics.reduce true op neutral n (at xs)

def all [n] 'a (holds: a -> bool) (xs: [n]a) : bool =
  intrinsics.reduce true (&&) true n (\i -> holds (at xs i))

def any [n] 'a (holds: a -> bool) (xs: [n]a) : bool =
  intrinsics.reduce true (||) false n (\i -> holds (at xs i))

def and [n] (xs: [n]bool) : bool = all (\x -> x) xs
def or [n] (xs: [n]bool) : bool = any (\x -> x) xs

def scan [n] 'a (op: a -> a -> a) (neutral: a) (xs: [n]a) : *[n]a =
  intrinsics.scan op neutral n (at xs)

-- Shifting the input rather than the output keeps this to one pass.
def exscan [n] 'a (op: a -> a -> a) (neutral: a) (xs: [n]a) : *[n]a =
  intrinsics.scan op neutral n (\i -> if i == 0 then neutral else at xs (i - 1))

def filter [n] 'a (keeps: a -> bool) (xs: [n]a) : ?[k].*[k]a = intrinsics.filter keeps xs

def partition [n] 'a (first: a -> bool) (xs: [n]a) : ?[k].([k]a, [n - k]a) =
  intrinsics.partition first xs

def partition2 [n] 'a (first: a -> bool) (second: a -> bool) (xs: [n]a)
  : ?[k][l].([k]a, [l]a, [n - k - l]a) =
  intrinsics.partition2 first second xs

local def emit_all [n] 'index 'a (is: [n]index) (xs: [n]a) (sink: intrinsics.sink) : () =
  intrinsics.each n (\i -> intrinsics.emit sink (at is i) (at xs i))

def scatter [k] [n] 'a (dest: *[k]a) (is: [n]i64) (xs: [n]a) : *[k]a =
  intrinsics.overwrite dest (emit_all is xs)

def scatter_2d [k] [m] [n] 'a (dest: *[k][m]a) (is: [n](i64, i64)) (xs: [n]a) : *[k][m]a =
  intrinsics.overwrite dest (emit_all is xs)

def scatter_3d [k] [m] [l] [n] 'a (dest: *[k][m][l]a) (is: [n](i64, i64, i64)) (xs: [n]a)
  : *[k][m][l]a =
  intrinsics.overwrite dest (emit_all is xs)

def spread [n] 'a (k: i64) (default: a) (is: [n]i64) (xs: [n]a) : *[k]a =
  scatter (replicate k default) is xs

def reduce_by_index [k] [n] 'a
                    (dest: *[k]a) (op: a -> a -> a) (neutral: a) (is: [n]i64) (xs: [n]a) : *[k]a =
  intrinsics.combine dest op neutral (emit_all is xs)

def reduce_by_index_2d [k] [m] [n] 'a
                       (dest: *[k][m]a) (op: a -> a -> a) (neutral: a)
                       (is: [n](i64, i64)) (xs: [n]a) : *[k][m]a =
  intrinsics.combine dest op neutral (emit_all is xs)

def reduce_by_index_3d [k] [m] [l] [n] 'a
                       (dest: *[k][m][l]a) (op: a -> a -> a) (neutral: a)
                       (is: [n](i64, i64, i64)) (xs: [n]a) : *[k][m][l]a =
  intrinsics.combine dest op neutral (emit_all is xs)

def hist [n] 'a (op: a -> a -> a) (neutral: a) (k: i64) (is: [n]i64) (xs: [n]a) : *[k]a =
  reduce_by_index (replicate k neutral) op neutral is xs

-- One pass finds the lengths, for which the optimiser drops the code that makes the elements, and
-- a second writes each segment at its offset.
def flatmap [n] 'a 'b 'c (f: a -> ?[k].([k]b, c)) (xs: [n]a)
  : ?[m].([n]i64, [m]bool, [n]i64, [m]b, [n]c) =
  let (lengths, extras) = unzip (map (\x -> let (ys, extra) = f x in (length ys, extra)) xs)
  let ends = scan (+) 0 lengths
  let offsets = map2 (-) ends lengths
  let m = if n == 0 then 0 else at ends (n - 1)
  let starts = map2 (\offset size -> if size == 0 then -1 else offset) offsets lengths
  let write_segment (sink: intrinsics.sink) (i: i64) =
    let (ys, _) = f (at xs i)
    let offset = at offsets i
    in intrinsics.each (length ys) (\j -> intrinsics.emit sink (offset + j) (at ys j))
  let joined =
    intrinsics.overwrite_distinct (intrinsics.blank m : [m]b)
                                  (\sink -> intrinsics.each n (write_segment sink))
  in (lengths, spread m false starts (replicate n true), offsets, joined, extras)

def flatmap' [n] 'a 'b (f: a -> ?[k].[k]b) (xs: [n]a) : ?[m].([n]i64, [m]bool, [n]i64, [m]b) =
  let (lengths, flags, offsets, joined, _) = flatmap (\x -> (f x, ())) xs
  in (lengths, flags, offsets, joined)
