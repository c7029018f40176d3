-- try: [2][5000]i32 --default-thread-block-size=64
-- try: [20][3000]i32 --default-thread-block-size=64 --default-num-thread-blocks=3
-- try: [900][7]i32 --default-thread-block-size=64 --default-num-thread-blocks=3
def main (xss: [][]i32) = map (scan (+) 0) xss
