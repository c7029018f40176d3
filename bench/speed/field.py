"""Finds the rivals that are present, builds every program, and enters each in a dataset."""

import functools
import os
import shutil
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from . import nvidia, servers
from .array_libraries import ArrayLibrary, Jax, Torch
from .contender import Contender
from .datasets import Dataset
from .machine import Machine
from .native import BY_BLAS, Device, Job
from .opencl import OpenCL
from .programs import PROGRAMS
from .values import Value

RIVALS = ("futhark", "blas", "cub", "torch", "jax")
Entry = Callable[[], Contender]
T = TypeVar("T")


@dataclass
class Choices:
    arrc: Path
    machine: Machine
    rivals: list[str]
    futhark_c: Path | None


class Field:
    def __init__(self, choices: Choices, sources: list[Path], folder: Path) -> None:
        self.choices = choices
        self.machine = choices.machine
        self.folder = folder
        self.absent: dict[str, str] = {}
        self.versions: dict[str, str] = {}
        self.executables: dict[tuple[str, str], Future[Path]] = {}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            device = pool.submit(self.present, "copy and libraries", self.open_device)
            for name, build in self.compilers().items():
                for source in sources:
                    self.executables[name, source.stem] = pool.submit(build, source)
            self.libraries = self.array_compilers()
            self.reference = self.find_reference()
            wait(self.executables.values())
        self.device = device.result()
        if self.device and "blas" in choices.rivals and not self.device.blas_name:
            self.absent["CLBlast"] = "libclblast is not installed"

    def present(self, name: str, find: Callable[[], T]) -> T | None:
        try:
            return find()
        except Exception as failure:
            self.absent[name] = str(failure).strip()[-500:]
            return None

    def open_device(self) -> Device:
        device: OpenCL | nvidia.Nvidia
        if self.machine.backend == "cuda":
            device = nvidia.Nvidia(nvidia.build_library(self.folder))
        else:
            device = OpenCL(self.machine.device)
        self.versions["driver"] = device.driver
        return device

    def compilers(self) -> dict[str, Callable[[Path], Path]]:
        arrc, generated = self.choices.arrc, self.choices.futhark_c
        self.versions["arrc"] = servers.output_of([arrc, "--version"]).strip()
        ours = functools.partial(servers.build_with_arrc, arrc, self.machine.backend)
        builders: dict[str, Callable[[Path], Path]] = {
            "arrc": functools.partial(ours, folder=self.folder)
        }
        if "futhark" not in self.choices.rivals:
            return builders
        build: Callable[..., Path]
        if generated:
            build = functools.partial(servers.build_from_futhark_c, generated=generated)
        elif shutil.which("futhark"):
            build = servers.build_with_futhark
            self.versions["futhark"] = servers.output_of(["futhark", "--version"]).splitlines()[0]
        else:
            self.absent["Futhark"] = "it is not on PATH, and --futhark-c was not given"
            return builders
        for backend in [self.machine.backend] + ([] if self.machine.is_gpu else ["multicore"]):
            builders["futhark " + backend] = functools.partial(build, backend, folder=self.folder)
        return builders

    def array_compilers(self) -> dict[str, ArrayLibrary]:
        device = "cuda" if self.machine.is_gpu else "cpu"
        wanted: list[tuple[str, str, Callable[[], ArrayLibrary]]] = [
            ("torch", "torch.compile", lambda: Torch(device, is_reference=False)),
            ("jax", "JAX", lambda: Jax(device)),
        ]
        found = {}
        for rival, name, find in wanted:
            if rival in self.choices.rivals and (library := self.present(name, find)):
                found[name] = library
                self.versions[rival] = library.version
        return found

    def find_reference(self) -> ArrayLibrary:
        """NumPy would take hours over the GPU's datasets."""
        fast = None
        if self.machine.is_gpu:
            fast = self.present("PyTorch as the reference", lambda: Torch("cuda", True))
        reference = fast or ArrayLibrary()
        self.versions["reference"] = reference.version
        return reference

    def serve(self, compiler: str, dataset: Dataset, entry: str, arguments: Path) -> Contender:
        executable = self.executables[compiler, dataset.program].result()
        options = [] if compiler.endswith("multicore") else ["-d", self.machine.device]
        return servers.serve(executable, options, entry, arguments)

    def entries(self, dataset: Dataset, arguments: list[Value], file: Path) -> dict[str, Entry]:
        """In order of importance, since the last are dropped when time runs out."""
        entries: dict[str, Entry] = {}
        for compiler in dict.fromkeys(compiler for compiler, _ in self.executables):
            entries[compiler] = functools.partial(self.serve, compiler, dataset, "main", file)
        if self.device:
            for rival, name, table in [
                ("cub", isinstance(self.device, nvidia.Nvidia) and "CUB", nvidia.BY_CUB),
                ("blas", self.device.blas_name, BY_BLAS),
            ]:
                if name and rival in self.choices.rivals and dataset.program in table:
                    prepare = table[dataset.program]
                    entries[name] = functools.partial(prepare, Job(self.device), *arguments)
        program = PROGRAMS[dataset.program]
        if program.is_for_compilers:
            for name, library in self.libraries.items():
                entries[name] = functools.partial(library.contender, program.formula, arguments)
        return entries
