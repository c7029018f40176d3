-- Each function calls the one before twice, so the last ones are too large to inline and get
-- derivative functions. Only the interpreter runs it: the code takes C compilers seconds.
-- ==
-- tags { no_c no_opencl no_cuda }
-- input { 0.5 } output { true }
import "gradient_check"

def f0 (x: f64) = x + f64.sin x / 8192
def f1 (x: f64) = f0 (f0 x)
def f2 (x: f64) = f1 (f1 x)
def f3 (x: f64) = f2 (f2 x)
def f4 (x: f64) = f3 (f3 x)
def f5 (x: f64) = f4 (f4 x)
def f6 (x: f64) = f5 (f5 x)
def f7 (x: f64) = f6 (f6 x)
def f8 (x: f64) = f7 (f7 x)
def f9 (x: f64) = f8 (f8 x)
def f10 (x: f64) = f9 (f9 x)
def f11 (x: f64) = f10 (f10 x)
def f12 (x: f64) = f11 (f11 x)
def f13 (x: f64) = f12 (f12 x)

def main (x: f64) : bool =
  let measured = (f13 (x + 1e-5) - f13 (x - 1e-5)) / 2e-5
  in close (jvp f13 x 1) measured && close (vjp f13 x 1) measured
