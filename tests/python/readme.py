"""The README's Python example, as it stands there."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import arrc
from support import DeviceTest

README = Path(__file__).parents[2] / "README.md"


class Readme(DeviceTest):
    def test_example(self):
        example = re.search(r"```python\n(.*?)```", README.read_text(), re.DOTALL)[1]
        self.assertIn("assert", example)
        path = os.pathsep.join([str(Path(arrc.__file__).parents[1]), *sys.path])
        with tempfile.TemporaryDirectory() as folder:
            environment = os.environ | {"PYTHONPATH": path}
            subprocess.run([sys.executable, "-c", example], cwd=folder, env=environment, check=True)
