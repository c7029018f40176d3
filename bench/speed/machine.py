"""The device to measure on, as arrc sees it."""

import re
from dataclasses import dataclass
from pathlib import Path

from .contender import ContenderError
from .servers import output_of

# In `arrc devices`, a backend heads its devices, and the line after a device starts with its kind.
LISTED = re.compile(r"^(\w+)$|^  #\d+ +(.*) \(.*\)\n +(\w+)(.*)$", re.M)


@dataclass
class Machine:
    backend: str
    device: str
    is_gpu: bool
    description: str


def find_machine(arrc: Path, backend: str | None, name: str) -> Machine:
    """CUDA before OpenCL, and a GPU before a CPU. The simulator's times would mean nothing."""
    found = []
    listed_under = ""
    for heading, device, kind, rest in LISTED.findall(output_of([arrc, "devices"])):
        listed_under = heading or listed_under
        if device and name in device and backend in (None, listed_under):
            found.append(Machine(listed_under, device, kind == "GPU", kind + rest))
    if not found:
        raise ContenderError("there is no such CUDA or OpenCL device; `arrc devices` says why")
    return min(found, key=lambda machine: not machine.is_gpu)
