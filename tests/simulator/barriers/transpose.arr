-- try: [100][130]i32 --default-thread-block-size=64 --default-num-thread-blocks=3
-- try: [1000][5]i32 --default-thread-block-size=64 --default-num-thread-blocks=3
-- try: [5][1000]i32 --default-thread-block-size=64 --default-num-thread-blocks=3
def main (xss: [][]i32) = transpose xss
