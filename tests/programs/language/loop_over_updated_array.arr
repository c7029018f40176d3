-- A loop goes through the elements that its array had at the start, even while it updates it.
-- ==
-- input { [1, 2, 3] } output { [1, 2, 9] }
def main (xs: *[]i32) = loop xs for x in xs do xs with [2] = xs[2] + x
