-- Combinators, and hints to the compiler.

def id '^a (x: a) : a = x
def const '^a '^b (x: a) (_: b) : a = x
def (|>) '^a '^b (x: a) (f: a -> b) : b = f x
def (<|) '^a '^b (f: a -> b) (x: a) : b = f x
def (>->) '^a '^b '^c (f: a -> b) (g: b -> c) (x: a) : c = g (f x)
def (<-<) '^a '^b '^c (g: b -> c) (f: a -> b) (x: a) : c = g (f x)
def flip '^a '^b '^c (f: a -> b -> c) (y: b) (x: a) : c = f x y
def curry '^a '^b '^c (f: (a, b) -> c) (x: a) (y: b) : c = f (x, y)
def uncurry '^a '^b '^c (f: a -> b -> c) (pair: (a, b)) : c = f pair.0 pair.1

def not (x: bool) : bool = !x

def iterate 'a (count: i32) (step: a -> a) (start: a) : a =
  loop x = start for _i < count do step x

def iterate_while 'a (continues: a -> bool) (step: a -> a) (start: a) : a =
  loop x = start while continues x do step x

def iterate_until 'a (stops: a -> bool) (step: a -> a) (start: a) : a =
  loop x = start while !(stops x) do step x

def opaque 'a (x: a) : a = #[opaque] x
def trace 'a (x: a) : a = #[trace(trace)] x
def break 'a (x: a) : a = #[break] x
