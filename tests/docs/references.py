#!/usr/bin/env python3
"""Holds the names in the manual against the product, both ways: references.py ARRC"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from pages import ROOT, all_pages

FLAG = r"(?<![\w-])--[a-z][a-z0-9-]*[a-z0-9](?![\w…-])"
PRODUCT = ["compiler", "backend_gpu", "runtime", "driver", "libarrc", "simulator", "python"]
FOLDERS = [*PRODUCT, "rts_include", "tests", "bench", "scripts", "examples", "docs", ".ci"]

# Where each tool's options are described, if not with those that the tools share, in usage.md.
PAGES_OF_TOOL = {
    "run": ["data", "tuning"],
    "test": ["testing"],
    "bench": ["tuning"],
    "autotune": ["tuning"],
    "explain": ["explain"],
    "verify": ["verify"],
    "dataset": ["data"],
}


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def text_of(folders, pattern):
    paths = [path for folder in folders for path in (ROOT / folder).rglob(pattern)]
    return "\n".join(path.read_text(errors="replace") for path in paths if path.is_file())


def broken_links(pages):
    anchors = {page.path: page.anchors() for page in pages}
    for page in pages:
        for link in page.links():
            if re.match(r"https?://", link):
                continue
            path, _, anchor = link.partition("#")
            target = (page.path.parent / path).resolve() if path else page.path
            if not target.exists() or (anchor and anchor not in anchors.get(target, ())):
                yield f"{page.name}: the link {link} leads nowhere"


def unlisted_pages(pages):
    listed = next(page for page in pages if page.name == "README.md").links()
    for page in pages:
        if page.name.startswith("docs/") and page.name not in listed:
            yield f"README.md does not list {page.name}"


def missing_files(pages):
    names = {path.name for folder in FOLDERS for path in (ROOT / folder).rglob("*")}
    for page in pages:
        for word in (span.split()[0] for span in page.code_spans() if span):
            is_path = word.partition("/")[0] in FOLDERS and re.fullmatch(r"[\w.]+/[\w./*-]+", word)
            is_source = re.fullmatch(r"[a-z]+_[a-z_]+\.[ch]", word)
            if (is_path and not any(ROOT.glob(word))) or (is_source and word not in names):
                yield f"{page.name}: there is no {word}"


def helps_of(arrc):
    overview = output_of(arrc, "--help")
    tools = re.findall(r"^  arrc (\w+)", overview, re.M)
    return {"": overview} | {tool: output_of(arrc, tool, "--help") for tool in tools}


def undescribed_options(pages, helps):
    spans = {page.path.stem: " ".join(page.code_spans()) for page in pages}
    for tool, text in helps.items():
        places = [*PAGES_OF_TOOL.get(tool, []), "usage"]
        described = " ".join(spans[place] for place in places)
        for letter, flag in re.findall(r"^  (?:(-\w),|   ) (--[\w-]+)", text, re.M):
            own_pages = described if tool == "run" else spans[places[0]]
            is_own = letter and re.search(rf"(?<![\w-]){letter}\b", own_pages)
            if not is_own and flag not in re.findall(FLAG, described):
                yield f"docs/{places[0]}.md does not describe arrc {tool} {flag}"


def unknown_options(pages, helps):
    """An option may also be that of one of the project's scripts, on a page that names it."""
    known = set(re.findall(FLAG, " ".join(helps.values())))
    for page in pages:
        scripts = re.findall(r"\b(?:bench|scripts|tests|\.ci)/[\w./-]*\w", page.text)
        sources = [ROOT / script for script in scripts if (ROOT / script).is_file()]
        theirs = " ".join(source.read_text() for source in sources)
        theirs += text_of(["bench/speed"], "*.py") if "bench/run" in scripts else ""
        for span in page.code_spans():
            tool = re.match(r"arrc (\w+) ", span)
            allowed = known | set(re.findall(FLAG, theirs))
            if tool and tool[1] in helps:
                allowed = re.findall(FLAG, helps[tool[1]])
            if span.startswith(("-", "…", "arrc ")):
                for flag in set(re.findall(FLAG, span)) - set(allowed):
                    yield f"{page.name}: nothing takes the {flag} of `{span}`"


def mismatched_variables(pages):
    source = text_of(PRODUCT, "*.c")
    read = set(re.findall(r'\w\("(ARRC?_[A-Z_]+)"[,)]', source))
    described = set(re.findall(r"\bARRC?_[A-Z_]+\b", " ".join(page.text for page in pages)))
    for name in read - described:
        yield f"no page describes the variable {name}"
    everything = source + text_of([*PRODUCT, "rts_include"], "*.h") + text_of(["packaging"], "*")
    for name in described - set(re.findall(r"ARRC?_[A-Z_]+", everything)):
        yield f"the product has no {name}"


def unknown_functions(pages, arrc):
    """Of libarrc, and of a generated library on any backend."""
    declared = (ROOT / "libarrc/arrc.h").read_text()
    with tempfile.TemporaryDirectory() as scratch:
        for backend in ["opencl", "cuda"]:
            program, out = Path(__file__).with_name("stand_ins") / "prog.arr", f"{scratch}/lib"
            output_of(arrc, "--library", f"--backend={backend}", program, "-o", out)
            declared += Path(out + ".h").read_text()
    names = set(re.findall(r"\b(?:lib_)?(\w+)\(", declared))
    for page in pages:
        for span in page.code_spans():
            if re.fullmatch(r"(arrc|context)_[a-z_]*[a-z]", span) and span not in names:
                yield f"{page.name}: there is no function {span}"


def main():
    arrc, pages = os.path.abspath(sys.argv[1]), all_pages()
    helps = helps_of(arrc)
    faults = [
        *broken_links(pages),
        *unlisted_pages(pages),
        *missing_files(pages),
        *undescribed_options(pages, helps),
        *unknown_options(pages, helps),
        *mismatched_variables(pages),
        *unknown_functions(pages, arrc),
    ]
    print(*faults, f"{len(faults)} faults in {len(pages)} pages and {len(helps)} tools", sep="\n")
    return 1 if faults else 0


sys.exit(main())
