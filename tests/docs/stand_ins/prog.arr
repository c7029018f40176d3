-- What the manual's examples call prog.arr, where a page does not show one. `data` is its input.
-- ==
-- input { [1f32, 2f32, 3f32] } output { 14f32 }
entry main (xs: []f32) = f32.sum (map (** 2) xs)
