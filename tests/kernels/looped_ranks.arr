-- The derivative of a histogram of products sorts its values by bin, in a loop of small parallel
-- steps. One block runs that loop, with branches on a thread's number just after its barriers. PoCL
-- gets those wrong unless something stands between the two.
-- ==
-- input { [1i64, 0, 1, 1, 7] [2f32, 5f32, 3f32, 4f32, 9f32] } output { [12f32, 1f32, 8f32, 6f32, 0f32] }
def main [n] (bins: [n]i64) (values: [n]f32) =
  let count = 1 + i64.maximum (map (% 2) bins)
  in vjp (hist (*) 1 count bins) values (replicate count 1)
