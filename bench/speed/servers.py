"""Programs that arrc or Futhark compiled, driven through the server protocol."""

import os
import shlex
import shutil
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path

from .contender import Contender, ContenderError
from .values import Value, read_values

LIMIT_SECONDS = 300
FUTHARK_LIBRARIES = {
    "cuda": ["-lcuda", "-lnvrtc", "-lcudart"],
    "opencl": ["-lOpenCL"],
    "multicore": [],
}


def output_of(command: Sequence[object]) -> str:
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, capture_output=True, text=True, timeout=LIMIT_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as failure:
        raise ContenderError(str(failure)) from failure
    if done.returncode:
        raise ContenderError(f"{command[0]} exited with {done.returncode}: {done.stderr}")
    return done.stdout


def cuda_home() -> Path:
    nvcc = shutil.which("nvcc")
    default = Path(nvcc).resolve().parent.parent if nvcc else Path("/usr/local/cuda")
    return Path(os.environ.get("CUDA_HOME", default))


def build_with_arrc(arrc: Path, backend: str, source: Path, folder: Path) -> Path:
    executable = folder / f"{source.stem}.arrc"
    output_of([arrc, f"--backend={backend}", "--server", source, "-o", executable])
    return executable


def futhark_stem(source: Path, backend: str) -> str:
    return f"{source.stem}_{backend}"


def build_with_futhark(backend: str, source: Path, folder: Path) -> Path:
    """Futhark leaves its C beside the executable."""
    executable = folder / futhark_stem(source, backend)
    program = shutil.copyfile(source, executable.with_suffix(".fut"))
    output_of(["futhark", backend, "--server", program, "-o", executable])
    return executable


def build_from_futhark_c(backend: str, source: Path, generated: Path, folder: Path) -> Path:
    executable = folder / futhark_stem(source, backend)
    cuda = cuda_home()
    places = [f"-I{cuda}/include", f"-L{cuda}/lib64", f"-L{cuda}/lib64/stubs"]
    output_of(
        [*shlex.split(os.environ.get("CC", "cc")), "-O3", "-std=gnu11", "-pthread"]
        + [generated / f"{executable.name}.c", "-o", executable]
        + (places if backend == "cuda" else [])
        + [*FUTHARK_LIBRARIES[backend], "-lm"]
    )
    return executable


class Server:
    def __init__(self, executable: Path, options: list[str]) -> None:
        # Files are named from its folder, so that no path has to be quoted.
        self.folder = executable.parent
        self.process = subprocess.Popen(
            [executable, *options],
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        self.outputs: list[str] = []

    def answer(self) -> list[str]:
        assert self.process.stdout
        watchdog = threading.Timer(LIMIT_SECONDS, self.process.kill)
        watchdog.start()
        lines: list[str] = []
        try:
            while (line := self.process.stdout.readline()) != "%%% OK\n":
                if not line:
                    raise ContenderError("\n".join([*lines, f"exited with {self.process.wait()}"]))
                lines.append(line.strip())
        finally:
            watchdog.cancel()
        if "%%% FAILURE" in lines:
            raise ContenderError("\n".join(lines[lines.index("%%% FAILURE") + 1 :]))
        return lines

    def ask(self, *words: str) -> list[str]:
        print(*words, file=self.process.stdin, flush=True)
        return self.answer()

    def load(self, entry: str, arguments: Path) -> None:
        self.answer()
        self.entry = entry
        types = self.ask("inputs", entry)
        self.inputs = [f"in{i}" for i in range(len(types))]
        self.output_count = len(self.ask("outputs", entry))
        pairs = zip(self.inputs, types, strict=True)
        self.ask("restore", arguments.name, *(word for pair in pairs for word in pair))

    def call(self) -> float:
        if self.outputs:
            self.ask("free", *self.outputs)
        self.outputs = [f"out{i}" for i in range(self.output_count)]
        lines = self.ask("call", self.entry, *self.outputs, *self.inputs)
        return next(float(line.split()[1]) for line in lines if line.startswith("runtime:")) / 1e6

    def results(self) -> list[Value]:
        stored = self.folder / "results.data"
        self.ask("store", stored.name, *self.outputs)
        values = read_values(stored)
        stored.unlink()
        return values

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


def serve(executable: Path, options: list[str], entry: str, arguments: Path) -> Contender:
    server = Server(executable, options)
    try:
        server.load(entry, arguments)
    except BaseException:
        server.close()
        raise
    return Contender(server.call, server.results, server.close)
