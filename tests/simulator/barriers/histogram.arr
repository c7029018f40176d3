-- try: 100i64 [5000]u8 --default-thread-block-size=64 --default-num-thread-blocks=3
def main (bins: i64) (xs: []u8) = hist (+) 0i32 bins (map i64.u8 xs) (map i32.u8 xs)
