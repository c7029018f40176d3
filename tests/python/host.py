"""What libarrc must put up with in the application: its locale, and its threads' small stacks."""

import locale
import os
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path
from unittest import mock

import numpy as np
from support import DeviceTest

COMMA_LOCALE = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'


class InFolder(DeviceTest):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)


class DecimalCommas(InFolder):
    def setUp(self):
        super().setUp()
        if not shutil.which("localedef"):
            self.skipTest("there is no localedef")
        source = self.folder / "source"
        source.write_text(COMMA_LOCALE)
        # Its status is 1, since the other categories are missing.
        command = ["localedef", "--force", "-i", source, self.folder / "comma"]
        subprocess.run(command, check=False, capture_output=True)
        self.addCleanup(locale.setlocale, locale.LC_NUMERIC, locale.setlocale(locale.LC_NUMERIC))
        try:
            with mock.patch.dict(os.environ, LOCPATH=str(self.folder)):
                locale.setlocale(locale.LC_NUMERIC, "comma")
        except locale.Error:
            self.skipTest("localedef lacks its character maps, which Debian has in `locales`")

    def test_constants(self):
        m = self.compile("entry c = 2.5f64\nentry f (xs: []f32) = map (\\x -> x * 1.5 + 0.25) xs")
        self.assertEqual(m.c(), 2.5)
        self.assert_holds(m.f([2]), [3.25])
        self.assertEqual(locale.localeconv()["decimal_point"], ",")

    def test_traces(self):
        m = self.compile("entry f (x: f64) = #[trace] x")
        log, errors = self.folder / "log", os.dup(2)
        with log.open("w") as file:
            os.dup2(file.fileno(), 2)
            try:
                m.f(2.5)
            finally:
                os.dup2(errors, 2)
                os.close(errors)
        self.assertIn("2.5", log.read_text())


class LateBuilds(InFolder):
    def cached_files(self):
        return sum(path.is_file() for path in self.folder.rglob("*"))

    def test_each_entry_is_built_by_its_first_call(self):
        with mock.patch.dict(os.environ, ARR_CACHE_DIR=str(self.folder)):
            m = self.compile(
                "def table = scan (+) 0 (iota 100)\n"
                "entry look (is: []i64) = map (\\i -> table[i]) is\n"
                "entry total (xs: []f32) = f32.sum xs"
            )
        counts, results = [self.cached_files()], []

        def call_each_twice():
            for entry in (m.total, m.total, m.look, m.look):
                results.append(np.asarray(entry([3, 4])).tolist())
                counts.append(self.cached_files())

        self.addCleanup(threading.stack_size, threading.stack_size(128 << 10))
        thread = threading.Thread(target=call_each_twice)
        thread.start()
        thread.join()
        self.assertEqual(results, [7, 7, [6, 10], [6, 10]])
        self.assertEqual(np.diff(counts).tolist(), [1, 0, 1, 0])
