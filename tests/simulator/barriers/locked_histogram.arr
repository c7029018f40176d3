-- A bin is too wide for an atomic, so it has a lock: in shared memory, or in global if it is one
-- of many.
-- try: 100i64 [5000]u8 --default-thread-block-size=64 --default-num-thread-blocks=3
-- try: 100000i64 [2000]u8 --default-thread-block-size=64 --default-num-thread-blocks=3
def main [n] (bins: i64) (xs: [n]u8) =
  let later (a: (f64, i64)) b = if a.0 > b.0 || (a.0 == b.0 && a.1 > b.1) then a else b
  in unzip (hist later (0, -1) bins (map i64.u8 xs) (zip (map f64.u8 xs) (iota n)))
