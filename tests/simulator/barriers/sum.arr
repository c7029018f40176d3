-- try: [5000]i32 --default-thread-block-size=64 --default-num-thread-blocks=3
def main (xs: []i32) = i32.sum xs
