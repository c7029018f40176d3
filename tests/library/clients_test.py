#!/usr/bin/env python3
"""clients_test.py ARRC: a server and a library, driven by Futhark's own Python clients."""

import contextlib
import importlib
import io
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

try:
    import futhark_data
    import futhark_ffi
    import futhark_ffi.build
    import futhark_server
    import numpy as np
except ImportError as missing:
    print(f"skipped: {missing}")
    sys.exit(77)

ARRC = os.path.abspath(sys.argv.pop(1))
DEMO = Path(__file__).resolve().with_name("demo.arr")


def i32(*values):
    return np.array(values, dtype=np.int32)


class Server(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        subprocess.run([ARRC, "--server", DEMO, "-o", "server"], check=True)

    def setUp(self):
        self.server = futhark_server.Server("./server")
        self.addCleanup(self.server.__exit__, None, None, None)

    def ask(self, line):
        return self.server.cmd(line)

    def put(self, **values):
        for name, value in values.items():
            self.server.put_value(name, value)

    def get(self, name):
        return self.server.get_value(name).tolist()

    def refused(self, line, reason):
        with self.assertRaisesRegex(futhark_server.Failure, reason):
            self.ask(line)

    def test_entry_points_describe_themselves(self):
        self.assertIn("gather", self.server.cmd_entry_points())
        self.assertEqual(self.server.cmd_inputs("clear"), ["*[]i32", "i64"])
        self.assertEqual(self.server.cmd_output("half_and_sign"), ["(f16, bool)"])
        self.assertEqual(self.ask("attributes origin"), ["inline", "note(short, 3)"])
        self.assertEqual(self.server.cmd_tuning_params("add"), [])
        self.assertLessEqual({"point", "[]point", "shape", "u8"}, set(self.server.cmd_types()))
        kinds = [self.ask(f"kind {name}")[0] for name in ("i32", "[]point", "route", "shape")]
        self.assertEqual(kinds, ["primitive", "array", "record", "sum"])

    def test_calls(self):
        self.put(rows=np.arange(6, dtype=np.int32).reshape(2, 3), half=np.float16(-3))
        self.server.cmd_call("row_sums", "sums", "rows")
        self.assertEqual(self.get("sums"), [3, 12])
        self.server.cmd_call("half_and_sign", "pair", "half")
        self.assertEqual(self.server.get_value("pair"), (-1.5, True))
        self.server.cmd_project("sign", "pair", "1")
        self.server.cmd_rename("sign", "negative")
        self.assertIs(self.get("negative"), True)
        self.assertIn("memory", json.loads(self.server.cmd_report()[0]))

    def test_a_failure_leaves_no_variable(self):
        self.put(xs=i32(1, 2), wild=np.array([2], dtype=np.int64))
        self.refused("call gather ys xs wild", "out of bounds")
        self.refused("free ys", "no variable ys")
        self.server.cmd_call("keep", "ys", "xs")
        self.assertEqual(self.get("ys"), [1, 2])

    def test_files_of_futhark_data(self):
        with open("values", "wb") as file:
            futhark_data.dump(i32(4, 5), file, binary=True)
            futhark_data.dump(np.float32(0.5), file, binary=True)
        self.server.cmd_restore("values", ("xs", "[]i32"), ("x", "f32"))
        self.server.cmd_store("values", "x", "xs")
        with open("values", "rb") as file:
            self.assertEqual([v.tolist() for v in futhark_data.load(file)], [0.5, [4, 5]])

    def test_records_and_their_arrays(self):
        self.put(one=np.float32(1), five=np.float32(5))
        self.assertEqual(self.server.cmd_fields("point"), ["x f32", "y f32"])
        self.assertEqual(self.server.cmd_fields("route")[0], "from point")
        self.ask("new p point one five")
        self.ask("new q point five five")
        self.ask("new_array ps []point 3 p p q")
        self.ask("set ps q 0")
        self.assertEqual(self.ask("shape ps") + self.ask("elemtype []point"), ["3", "point"])
        self.ask("unzip ps xs ys")
        self.assertEqual(self.get("xs"), [5, 1, 5])
        self.ask("zip swapped []point ys xs")
        self.ask("index second swapped 1")
        self.assertEqual(self.server.get_value("second"), (5, 1))
        self.ask("new_array short []f32 1 one")
        self.refused("zip ragged []point xs short", "differ in shape")
        self.refused("new_array few []point 2 p", "does not have 1 elements")
        self.refused("new r point one", "has 2 fields, not 1")
        self.refused("project z p z", "point has no field z")
        self.refused("index far ps 3", "out of bounds")

    def test_sums(self):
        variants = ["dot", "path", "- []point", "- bool", "ring", "- f32"]
        self.assertEqual(self.ask("variants shape"), variants)
        self.put(radius=np.float32(2))
        self.ask("construct ring shape ring radius")
        self.server.cmd_call("grow", "grown", "ring")
        self.server.put_value_bytes(self.server.get_value_bytes("grown"), ("again", "shape"))
        self.assertEqual(self.ask("variant again"), ["ring"])
        self.ask("destruct again wider")
        self.assertEqual(self.get("wider"), 4)
        self.refused("construct s shape square", "shape has no variant square")
        self.refused("destruct again a b", "has 1 fields, not 2")
        self.refused("variant radius", "the kind of f32 is primitive")


class Library(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        command = [ARRC, "--library", "--prefix=futhark", "--tuple-parts", DEMO, "-o", "demo"]
        subprocess.run(command, check=True)
        with contextlib.redirect_stdout(io.StringIO()):
            futhark_ffi.build.build("demo", "demo").compile()
        sys.path.insert(0, os.getcwd())
        cls.demo = futhark_ffi.Futhark(importlib.import_module("_demo"))

    def test_arrays_and_scalars(self):
        sums = self.demo.row_sums(np.arange(6).reshape(2, 3))
        self.assertEqual(self.demo.from_futhark(sums).tolist(), [3, 12])
        self.assertEqual(self.demo.dot(sums, i32(1, 2)), 27)
        self.assertEqual(self.demo.half_and_sign(0xC000), (0xBC00, True))

    def test_errors(self):
        with self.assertRaisesRegex(ValueError, "out of bounds"):
            self.demo.gather(i32(1), np.array([1]))
        self.assertEqual(self.demo.add(1, 2), 3)

    def test_opaque_values(self):
        stored = self.demo.store_counter_t(self.demo.count(self.demo.start(), 5))
        self.assertEqual(self.demo.total(self.demo.restore_counter_t(stored)), 5)
        with self.assertRaises(ValueError):
            self.demo.restore_point(stored)


if __name__ == "__main__":
    os.environ["CFLAGS"] = "-O0"
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        unittest.main()
