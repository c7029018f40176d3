"""Calls of arr entry points: values, errors and threads."""

import pickle
import tempfile
import threading
import time
from pathlib import Path

import arrc
import numpy as np
from support import BACKEND, DeviceTest


class Values(DeviceTest):
    PROGRAM = """
entry negate (rows: [][]i32) = map (map i32.neg) rows
entry dot [n] (xs: [n]f32) (ys: [n]f32) = f32.sum (map2 (*) xs ys)
entry scalars (a: i8) (b: u64) (c: f16) (d: f64) (e: bool) = (a, b, c, d, !e)
entry flags (xs: []bool) (hs: []f16) (bs: []u8) = (xs, hs, bs)
entry move (p: {at: (f32, f32), names: []u8}) (by: f32) = p with at.0 = p.at.0 + by
entry swap (pairs: [](i32, f32)) = map (\\(a, b) -> (b, a)) pairs
entry nothing () = ()
type~ maybe = #none | #some i32 ([]f32)
entry wrap (n: i32) : maybe = if n < 0 then #none else #some n [1, 2]
entry unwrap (x: maybe) = match x case #none -> -1 case #some n xs -> n + i32.i64 (length xs)
entry signs (xs: []i32) : [](#minus | #plus i32) = map (\\x -> if x < 0 then #minus else #plus x) xs
entry sum_plus (xs: [](#minus | #plus i32)) =
  i32.sum (map (\\x -> match x case #minus -> 0 case #plus n -> n) xs)
entry clear_first (xs: *[]i32) = xs with [0] = 0
entry context (x: i32) = x
"""

    def test_any_strides(self):
        whole = np.arange(60, dtype=np.int32).reshape(6, 10)
        unaligned = np.frombuffer(b"\0" + whole.tobytes(), np.int32, offset=1).reshape(6, 10)
        views = [whole, whole.T, whole[::2, 1::3], whole[::-1, ::-1], whole[:0], whole[:, :0]]
        views += [np.broadcast_to(whole[0], (3, 10)), whole.astype(">i4"), unaligned]
        for view in views:
            result = self.m.negate(view)
            self.assertIsInstance(result, arrc.Array)
            self.assertEqual((result.shape, result.dtype), (view.shape, np.int32))
            self.assert_holds(result, -view)

    def test_masked_elements(self):
        masked = np.ma.array(np.int32([[1, -999]]), mask=[[False, True]])
        for rows in masked, [[3, 4], masked[0]]:
            with self.assertRaisesRegex(ValueError, "`rows`: the array has masked elements"):
                self.m.negate(rows)
        self.assert_holds(self.m.negate([masked[0, :1]]), [[-1]])

    def test_floats_that_overflow(self):
        with self.assertRaisesRegex(OverflowError, "`xs`: an element does not fit f32"):
            self.m.dot([1e39], [1])
        self.assertEqual(self.m.dot([np.inf], [1]), np.inf)

    def test_results_feed_other_modules(self):
        other = self.compile("entry corner (rows: [][]i32) = rows[1, 0]")
        self.assertEqual(other.corner(self.m.negate([[1, 2], [3, 4]])), -3)

    def test_scalars(self):
        given = (-128, 2**64 - 1, 0.5, 1e300, False)
        self.assertEqual(self.m.scalars(*given), (*given[:4], True))
        from_numpy = self.m.scalars(np.int64(1), np.array(2), np.float32(3), 4, np.True_)
        self.assertEqual(from_numpy, (1, 2, 3.0, 4.0, False))
        self.assertEqual(self.m.dot([1, 2], ys=(3, 4)), 11)

    def test_narrow_elements(self):
        given = np.array([True, False, True]), np.float16([1.5]), np.uint8([255, 0, 7])
        for result, expected in zip(self.m.flags(*given), given, strict=True):
            self.assertEqual(result.dtype, expected.dtype)
            self.assert_holds(result, expected)

    def test_tuples_and_records(self):
        moved = self.m.move({"names": [7], "at": (1, 2)}, 0.5)
        self.assertEqual((moved.keys(), moved["at"]), ({"at", "names"}, (1.5, 2)))
        self.assertEqual(self.m.move(moved, 1)["at"], (2.5, 2))
        floats, integers = self.m.swap(([1, 2], [3, 4]))
        self.assert_holds(floats, [3, 4])
        self.assert_holds(integers, [1, 2])
        self.assertEqual(self.m.nothing(()), ())
        with self.assertRaises(arrc.ProgramError):
            self.m.swap(([1, 2], [3]))

    def test_sums(self):
        self.assertEqual(self.m.wrap(-1), arrc.Variant("none"))
        self.assertEqual(self.m.unwrap(self.m.wrap(5)), 7)
        self.assertEqual(self.m.unwrap(arrc.Variant("none")), -1)
        self.assertEqual(self.m.unwrap(arrc.Variant("some", (1, [0.5]))), 2)
        self.assertEqual(self.m.sum_plus(self.m.signs([3, -9, 4])), 7)

    def test_consumption(self):
        host = np.int32([1, 2])
        self.assert_holds(self.m.clear_first(host), [0, 2])
        self.assert_holds(host, [1, 2])
        array = self.on_device(host)
        self.assert_holds(self.m.clear_first(array), [0, 2])
        with self.assertRaisesRegex(ValueError, "consumed"):
            np.asarray(array)

    def test_listing(self):
        self.assertEqual(self.m.clear_first.parameters, (arrc.Parameter("xs", "[]i32", True),))
        self.assertEqual(self.m.swap.result_type, "[](f32, i32)")
        self.assertIn("dot", [entry.name for entry in self.m])
        self.assertIs(self.m.context, self.context)
        self.assertEqual(self.m["context"](3), 3)
        with self.assertRaisesRegex(AttributeError, "no `dto`.* dot"):
            self.m.dto([1], [1])

    def test_wrong_arguments_name_the_parameter(self):
        xs = np.ones(2, np.float32)
        point = {"names": [1], "at": (1, 2)}
        for entry, arguments, words in [
            ("dot", (xs, np.ones(2)), "`ys` must be []f32, not []f64"),
            ("dot", (xs[None], xs), "`xs` must be []f32, not [][]f32"),
            ("dot", (xs, self.on_device([[1]], np.float32)), "`ys` must be []f32, not [][]f32"),
            ("dot", (xs, self.on_device([1], np.int8)), "`ys` must be []f32, not []i8"),
            ("dot", (xs, 1.0), "`ys` must be []f32, not float"),
            ("dot", (xs, np.ones(2, complex)), "`ys` must be []f32, not an array of complex"),
            ("dot", (["a"], xs), "`xs` must be []f32"),
            ("dot", (xs,), "takes 2 arguments (xs, ys), not 1"),
            ("negate", ([[1.5]],), "`rows` must be [][]i32, not [][]f64"),
            ("scalars", (1.0, 1, 1, 1, True), "`a` must be i8, not float"),
            ("scalars", (1, 1, 1, 1, 1), "`e` must be bool, not int"),
            ("move", (point, xs), "`by` must be f32, not []f32"),
            ("move", (point | {"at": (1, "2")}, 1), "`p.at.1` must be f32, not str"),
            ("move", ({"at": (1, 2)}, 1), "`p` must be a dict with the keys"),
            ("unwrap", (arrc.Variant("other"),), "`x` must be an arrc.Variant"),
            ("sum_plus", ([1],), "`xs` must be"),
        ]:
            with self.subTest(words), self.assertRaises(TypeError) as caught:
                self.m[entry](*arguments)
            self.assertIn(words, str(caught.exception))
        with self.assertRaisesRegex(OverflowError, "`a`: 128 does not fit i8"):
            self.m.scalars(128, 0, 0, 0, True)
        with self.assertRaisesRegex(OverflowError, "`rows`"):
            self.m.negate([[2**40]])
        with self.assertRaisesRegex(ValueError, "`xs` is an array of another context"):
            self.m.dot(arrc.asarray(xs, context=arrc.Context("c")), xs)


class Errors(DeviceTest):
    def test_compile_error(self):
        with self.assertRaises(arrc.CompileError) as caught:
            self.compile("\nentry f (x: i32) = x + true", path="naïve.arr")
        error = pickle.loads(pickle.dumps(caught.exception))
        self.assertEqual((error.file, error.line, error.column), ("naïve.arr", 2, 24))
        self.assertIn("naïve.arr:2:24: error", str(error))

    def test_failed_check_in_a_kernel(self):
        m = self.compile("entry gather (xs: []f32) (is: []i64) =\n  map (\\i -> xs[i]) is")
        with self.assertRaisesRegex(arrc.ProgramError, r"\[7\]") as caught:
            m.gather([1, 2], [0, 7])
        self.assertEqual((caught.exception.file, caught.exception.line), ("<string>", 2))
        self.assert_holds(m.gather([1, 2], [1]), [2])

    def test_load_follows_changed_imports(self):
        with tempfile.TemporaryDirectory() as folder:
            main, imported = Path(folder, "main.arr"), Path(folder, "value.arr")
            main.write_text('import "value"\nentry get (unused: i32) = value')
            for value in (1, 2):
                imported.write_text(f"def value = {value}i32")
                m = arrc.load(main, context=self.context)
                self.assertEqual(m.get(0), value)
            self.assertEqual([(w.severity, w.line) for w in m.warnings], [("warning", 2)])
            with self.assertRaisesRegex(arrc.CompileError, "cannot read"):
                arrc.load(Path(folder, "absent.arr"), context=self.context)

    def test_bad_choices(self):
        with self.assertRaisesRegex(TypeError, "must be a str, not NoneType"):
            self.compile(None)
        with self.assertRaisesRegex(ValueError, "backend"):
            arrc.compile("", "metal")
        with self.assertRaisesRegex(arrc.Error, "no such thing"):
            arrc.Context(None if BACKEND == "c" else "opencl", "no such thing")


class Threads(DeviceTest):
    PROGRAM = "entry spin (n: i64) = loop x = 1u64 for i < n do x * 3 ^ (x >> 7) + u64.i64 i"

    def test_other_threads_run_during_a_call(self):
        """With the GIL held, this thread could not wake between the call's start and its end."""
        span = []

        def call():
            span.append(time.monotonic())
            self.m.spin(50_000_000)
            span.append(time.monotonic())

        thread = threading.Thread(target=call)
        thread.start()
        wakings = 0
        while thread.is_alive():
            time.sleep(0.0005)
            wakings += len(span) == 1
        self.assertGreater(wakings, 4)
