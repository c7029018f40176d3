"""The pages of the manual, divided into prose and fenced blocks."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"^(?:<!-- not run: ([^\n]+) -->\n)?```([^\n]*)\n(.*?)^```$", re.M | re.S)


@dataclass
class Block:
    place: str
    language: str
    file: str | None
    text: str
    excuse: str | None


class Page:
    def __init__(self, path):
        self.path = path
        self.name = str(path.relative_to(ROOT))
        self.text = path.read_text()
        self.prose = FENCE.sub("", self.text)
        self.blocks = [self._block(fence) for fence in FENCE.finditer(self.text)]

    def _block(self, fence):
        line = self.text.count("\n", 0, fence.start(2)) + 1
        language, _, file = fence[2].partition(" ")
        return Block(f"{self.name}:{line}", language, file or None, fence[3], fence[1])

    def code_spans(self):
        spans = re.findall(r"(`+)(.+?)\1", self.prose, re.S)
        return [" ".join(text.split()) for _, text in spans]

    def links(self):
        return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"(`+).+?\1", "", self.prose, flags=re.S))

    def anchors(self):
        headings = re.findall(r"^#+ (.*)", self.prose, re.M)
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def all_pages():
    paths = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("bench/*/README.md")]
    return [Page(path) for path in sorted(paths)]
