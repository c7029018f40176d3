-- try: [5000]i32 --default-thread-block-size=64 --default-num-thread-blocks=3
-- try: [5000]i32 --default-thread-block-size=32 --default-num-thread-blocks=3
def main (xs: []i32) =
  reduce (\(a, b) (c, d) -> (a * c, b * c + d)) (1, 0) (map (\x -> (x | 1, x)) xs)
