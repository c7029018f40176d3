-- Making arrays, and seeing them in other shapes.

local def at = intrinsics.at

def length [n] 'a (_: [n]a) : i64 = n
def null [n] 'a (_: [n]a) : bool = n == 0
def head [n] 'a (xs: [n]a) : a = xs[0]
def last [n] 'a (xs: [n]a) : a = xs[n - 1]
def tail [n] 'a (xs: [n]a) : [n - 1]a = xs[1:] :> [n - 1]a
def init [n] 'a (xs: [n]a) : [n - 1]a = xs[:n - 1] :> [n - 1]a
def take [n] 'a (i: i64) (xs: [n]a) : [i]a = xs[:i] :> [i]a
def drop [n] 'a (i: i64) (xs: [n]a) : [n - i]a = xs[i:] :> [n - i]a
def sized [m] 'a (n: i64) (xs: [m]a) : [n]a = xs :> [n]a
def split [n] [m] 'a (xs: [n + m]a) : ([n]a, [m]a) = (xs[:n] :> [n]a, xs[n:] :> [m]a)
def reverse [n] 'a (xs: [n]a) : [n]a = xs[::-1] :> [n]a

def copy 'a (x: a) : *a = intrinsics.copy x
def manifest 'a (x: a) : *a = #[opaque] intrinsics.copy x

def tabulate 'a (n: i64) (f: i64 -> a) : *[n]a = intrinsics.generate_checked n f

def tabulate_2d 'a (n: i64) (m: i64) (f: i64 -> i64 -> a) : *[n][m]a =
  intrinsics.generate_checked n (\i -> intrinsics.generate_checked m (f i))

def tabulate_3d 'a (n: i64) (m: i64) (o: i64) (f: i64 -> i64 -> i64 -> a) : *[n][m][o]a =
  intrinsics.generate_checked n (\i -> tabulate_2d m o (f i))

def iota (n: i64) : *[n]i64 = intrinsics.generate_checked n (\i -> i)
def indices [n] 'a (_: [n]a) : *[n]i64 = intrinsics.generate n (\i -> i)
def replicate 'a (n: i64) (x: a) : *[n]a = intrinsics.generate_checked n (\_ -> x)
def rep [n] 'a (x: a) : *[n]a = intrinsics.generate_checked n (\_ -> x)

def concat [n] [m] 'a (xs: [n]a) (ys: [m]a) : *[n + m]a =
  intrinsics.generate (n + m) (\i -> if i < n then at xs i else at ys (i - n))

def (++) [n] [m] 'a (xs: [n]a) (ys: [m]a) : *[n + m]a = concat xs ys

-- One division for the whole array, not one for each element.
def rotate [n] 'a (r: i64) (xs: [n]a) : *[n]a =
  let shift = #[unsafe] r % n
  in intrinsics.generate n (\i -> at xs (if i + shift < n then i + shift else i + shift - n))

def transpose [n] [m] 'a (rows: [n][m]a) : [m][n]a = intrinsics.transpose rows

def flatten [n] [m] 'a (rows: [n][m]a) : [n * m]a = intrinsics.flatten rows
def flatten_3d [n] [m] [l] 'a (xs: [n][m][l]a) : [n * m * l]a = flatten (flatten xs)
def flatten_4d [n] [m] [l] [k] 'a (xs: [n][m][l][k]a) : [n * m * l * k]a = flatten (flatten_3d xs)

def unflatten [n] [m] 'a (xs: [n * m]a) : [n][m]a = intrinsics.unflatten n m xs

def unflatten_3d [n] [m] [l] 'a (xs: [n * m * l]a) : [n][m][l]a =
  intrinsics.unflatten n m (intrinsics.unflatten (n * m) l xs)

def unflatten_4d [n] [m] [l] [k] 'a (xs: [n * m * l * k]a) : [n][m][l][k]a =
  unflatten_3d (intrinsics.unflatten (n * m * l) k xs)

def foldl [n] 'a 'b (f: a -> b -> a) (start: a) (xs: [n]b) : a =
  loop state = start for x in xs do f state x

def foldr [n] 'a 'b (f: b -> a -> a) (start: a) (xs: [n]b) : a =
  loop state = start for i < n do f (at xs (n - 1 - i)) state
