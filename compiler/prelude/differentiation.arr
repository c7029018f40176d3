-- Automatic differentiation. Every form whose name ends in 2 also gives the plain result, first.

def jvp2 'a 'b (f: a -> b) (x: a) (tangent: a) : (b, b) = intrinsics.jvp f x tangent
def vjp2 'a 'b (f: a -> b) (x: a) (adjoint: b) : (b, a) = intrinsics.vjp f x adjoint
def jvp 'a 'b (f: a -> b) (x: a) (tangent: a) : b = (intrinsics.jvp f x tangent).1
def vjp 'a 'b (f: a -> b) (x: a) (adjoint: b) : a = (intrinsics.vjp f x adjoint).1

def jmp [n] 'a 'b (f: a -> b) (x: a) (tangents: [n]a) : [n]b = map (jvp f x) tangents
def mjp [n] 'a 'b (f: a -> b) (x: a) (adjoints: [n]b) : [n]a = map (vjp f x) adjoints
def jmp2 [n] 'a 'b (f: a -> b) (x: a) (tangents: [n]a) : (b, [n]b) = (f x, jmp f x tangents)
def mjp2 [n] 'a 'b (f: a -> b) (x: a) (adjoints: [n]b) : (b, [n]a) = (f x, mjp f x adjoints)

def with_vjp_tape 'a 'b 'c (f: a -> (c, b)) (backward: (c, b) -> a) (x: a) : b =
  intrinsics.custom_vjp f backward x

def with_vjp 'a 'b (f: a -> b) (backward: b -> b -> a) (x: a) : b =
  intrinsics.custom_vjp (\point -> let y = f point in (y, y))
                        (\(y, adjoint) -> backward y adjoint)
                        x
