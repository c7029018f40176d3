"""Random legal sizes for a compiled program, and thresholds that force each of its versions."""

import random
import re
from collections import defaultdict

LISTED_SIZE = re.compile(
    r"^(seed\d+)(\S+) \((\w+)\) default \S+ (powers of two )?from (\d+)(?: to (\d+))?", re.M
)
NEVER = 2**63 - 1
MIXTURES = 2


class Sizes:
    """Those of one entry point. A value depends only on its name, so shrinking keeps it."""

    def __init__(self):
        self.fixed, self.thresholds = {}, []

    def add(self, name, kind, powers, least, most):
        draw = random.Random(name)
        if kind == "threshold":
            self.thresholds.append(name)
        elif powers:  # Mostly small, so that small data takes many blocks.
            low, high = least.bit_length() - 1, min(most.bit_length() - 1, 10)
            self.fixed[name] = 1 << min(draw.randint(low, high), draw.randint(low, high))
        else:
            span = draw.choice([1, 3, 3, 8, 16, 64, 50_000])
            self.fixed[name] = draw.randint(least, min(most, least + span))

    def settings(self):
        """The defaults; each pattern with its thresholds at one end and all others' at the other;
        and some mixtures."""
        patterns = sorted({pattern_of(name) for name in self.thresholds})
        found = [dict.fromkeys(self.thresholds, 0)]
        for forced in [*patterns, None]:
            found.append({name: 1 if pattern_of(name) == forced else NEVER for name in found[0]})
        found.append(dict.fromkeys(self.thresholds, 1))
        for mixture in range(MIXTURES * (len(self.thresholds) > 1)):
            values = [1, 1, 1, NEVER, NEVER, NEVER, 4, 33]
            found.append(
                {name: random.Random(f"{name}{mixture}").choice(values) for name in found[0]}
            )
        return [each for at, each in enumerate(found) if each not in found[:at]]


def pattern_of(name):
    return re.search(r"\.([a-z_]+)\d+\.", name)[1]


def read_sizes(listing):
    """Takes what `--print-params` prints. A third of the programs keep their defaults."""
    entries = defaultdict(Sizes)
    for entry, rest, kind, powers, least, most in LISTED_SIZE.findall(listing):
        if kind == "threshold" or random.Random(entry).random() > 1 / 3:
            entries[entry].add(entry + rest, kind, powers, int(least), int(most or 1 << 40))
    return entries
