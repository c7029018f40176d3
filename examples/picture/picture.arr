-- An image pipeline: blur a picture, find its edges, and ink them onto the original.

type colour = {r: f32, g: f32, b: f32}

def colour_of (pixel: [3]u8) : colour =
  {r = f32.u8 pixel[0], g = f32.u8 pixel[1], b = f32.u8 pixel[2]}

def pixel_of ({r, g, b}: colour) : [3]u8 = map (\x -> u8.f32 (f32.round x)) [r, g, b]

def scale (k: f32) ({r, g, b}: colour) : colour = {r = k * r, g = k * g, b = k * b}

def brightness ({r, g, b}: colour) = (0.299 * r + 0.587 * g + 0.114 * b) / 255

-- `f` gets each pixel's neighbourhood. The border repeats outward.
def stencil [h] [w] (f: (i64 -> i64 -> f32) -> f32) (image: [h][w]f32) : [h][w]f32 =
  let within n i = i64.max 0 (i64.min (n - 1) i)
  in tabulate_2d h w (\y x -> f (\dy dx -> image[within h (y + dy), within w (x + dx)]))

def weighted (f: i64 -> f32) = f (-1) + 2 * f 0 + f 1

def blur at = weighted (\dy -> weighted (at dy)) / 16

def sobel at =
  f32.hypot (weighted (\d -> at d 1 - at d (-1))) (weighted (\d -> at 1 d - at (-1) d))

-- | A Julia set, to have something to work on.
entry fractal (height: i64) (width: i64) : [height][width][3]u8 =
  let unit = 2.2 / f32.i64 height
  in tabulate_2d height width (\y x ->
       let (_, _, steps) =
         loop (re, im, steps) = (unit * f32.i64 (x - width / 2), unit * f32.i64 (y - height / 2), 0)
         while steps < 48i32 && re * re + im * im < 4 do
           (re * re - im * im - 0.8, 2 * re * im + 0.156, steps + 1)
       let wave phase = 150 + 105 * f32.cos (0.22 * f32.i32 steps + phase)
       in pixel_of {r = wave 2.8, g = wave 1.8, b = wave 0.2})

-- | How steeply the brightness changes at each pixel, after so many blurs.
entry edges [h] [w] (blurs: i32) (picture: [h][w][3]u8) : [h][w]f32 =
  map (map (colour_of >-> brightness)) picture |> iterate blurs (stencil blur) |> stencil sobel

-- | Darkens the picture along its edges; the steepest becomes black.
entry ink [h] [w] (steepness: [h][w]f32) (picture: [h][w][3]u8) : [h][w][3]u8 =
  let steepest = f32.max 1e-6 (f32.maximum (flatten steepness))
  in map2 (map2 (\s pixel -> pixel_of (scale (1 - s / steepest) (colour_of pixel)))) steepness picture
