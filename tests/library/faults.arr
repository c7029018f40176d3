-- The program behind faults_test.c. It is small, since its kernels are compiled many times.

type pair = {count: i32, items: [2]i32}
type choice = #none | #some ([2]i32) i32

def table = map (* 3) (0i32..<4)

entry lookup (is: []i32) = map (\i -> table[i]) is
entry constant = table
entry mark (xs: *[]i32) = xs with [0] = 7
entry halves (xs: []i32) = (xs[1], xs[1:])
entry first (pairs: []pair) (c: choice) = match c case #none -> 0 case #some _ k -> k + pairs[0].count
