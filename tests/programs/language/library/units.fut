-- Imported by geometry.arr, across the two extensions.

def scale = 10i32
