entry add (x: i32) (y: i32) : i32 = x + y
entry size (xs: []f32) : i64 = length xs
entry increment (xs: []f32) : []f32 = map (+ 1) xs
