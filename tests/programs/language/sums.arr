-- Sum types and pattern matching.
-- ==
-- entry: areas
-- input { [0, 1, 2] }
-- output { [0.0, 3.0, 6.0] }

type shape = #empty | #circle f64 | #box f64 f64

def shape_of (i: i32) : shape =
  match i
  case 0 -> #empty
  case 1 -> #circle 1
  case _ -> #box (f64.i32 i) 3

def area (s: shape) =
  match s
  case #empty -> 0
  case #circle r -> 3 * r * r
  case #box w h -> w * h

entry areas (codes: []i32) = map area (map shape_of codes)

-- ==
-- entry: nested
-- input { -1 true }
-- output { 1 }
-- input { 4 true }
-- output { 40 }
-- input { 4 false }
-- output { 2 }
-- input { 0 false }
-- output { 3 }

type option 'a = #none | #some a

entry nested (x: i32) (flag: bool) : i32 =
  match (if x == 0 then #none else #some {x, flag}) : option {x: i32, flag: bool}
  case #some {x = -1, flag = _} -> 1
  case #some {x, flag = true} -> 10 * x
  case #some _ -> 2
  case #none -> 3

-- The constructor that is not chosen still has a shape.
-- ==
-- entry: array_payloads
-- input { [[1, 2], [-3, 4]] }
-- output { [[1, 2], [0, 0]] }

entry array_payloads [n] [m] (rows: [n][m]i32) =
  let kept = map (\row -> if row[0] > 0 then #some row else #none : option ([m]i32)) rows
  in map (\o -> match o case #some row -> row case #none -> replicate m 0) kept

-- ==
-- entry: compared
-- input { 2 }
-- output { true false false }

entry compared (i: i32) = (shape_of i == #box 2 3, shape_of i == #box 2 4, shape_of i == #empty)

-- Enough cases to be split in halves; the first that matches still wins.
-- ==
-- entry: many_cases
-- input { [0, 3, 5, 6, 9, 10, 11] }
-- output { [10, 13, 15, 16, 19, 20, -1] }

entry many_cases (xs: []i32) =
  let pick x : i32 =
    match x
    case 0 -> 10 case 1 -> 11 case 2 -> 12 case 3 -> 13 case 4 -> 14 case 5 -> 15 case 6 -> 16
    case 7 -> 17 case 3 -> 99 case 8 -> 18 case 9 -> 19 case 10 -> 20 case _ -> -1
  in map pick xs
