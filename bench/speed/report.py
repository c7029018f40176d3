"""The results as JSON and as a Markdown table."""

import math
import statistics
from typing import Any

from .measure import ESSENTIAL, Row

GROUPS = {"workloads": "Workloads", "polybench": "PolyBench"}


def rivals_in(rows: list[Row]) -> list[str]:
    names = dict.fromkeys(name for row in rows for name in row.outcomes)
    return [name for name in names if name not in ESSENTIAL]


def median_of(row: Row, name: str) -> float | None:
    return row.outcomes[name].median if name in row.outcomes else None


def speedup(row: Row, rival: str) -> float | None:
    ours, theirs = median_of(row, "arrc"), median_of(row, rival)
    return theirs / ours if ours and theirs else None


def mean_speedup(rows: list[Row], rival: str) -> float | None:
    ratios = [ratio for row in rows if (ratio := speedup(row, rival))]
    return statistics.geometric_mean(ratios) if ratios else None


def roofline(row: Row, peak_flops: float | None) -> tuple[float, str] | None:
    """The least seconds, and what sets them."""
    copy = median_of(row, "copy")
    if not copy or not peak_flops:
        return None
    return max((copy, "memory"), (row.least_flops / peak_flops, "arithmetic"))


def roofline_share(row: Row, peak_flops: float | None) -> float | None:
    least, ours = roofline(row, peak_flops), median_of(row, "arrc")
    return least[0] / ours if least and ours else None


def row_json(row: Row, peak_flops: float | None) -> dict[str, Any]:
    return {
        "name": row.name,
        "group": row.group,
        "least_bytes": row.least_bytes,
        "least_flops": row.least_flops,
        "roofline_share": roofline_share(row, peak_flops),
        "contenders": {
            name: {
                "median_seconds": outcome.median,
                "spread": outcome.spread,
                "seconds": outcome.seconds,
                "error": None if outcome.error == math.inf else outcome.error,
                "wrong": outcome.is_wrong,
                "failure": outcome.failure,
            }
            for name, outcome in row.outcomes.items()
        },
    }


def means_json(rows: list[Row]) -> dict[str, Any]:
    return {
        group: {rival: mean_speedup(members, rival) for rival in rivals_in(members)}
        for group in GROUPS
        if (members := [row for row in rows if row.group == group])
    }


def digits(number: float) -> str:
    return f"{number:.0f}" if number >= 99.5 else f"{number:#.3g}"


def ratio_text(ratio: float) -> str:
    return f"{ratio:.0f}" if ratio >= 9.95 else f"{ratio:.1f}" if ratio >= 2 else f"{ratio:.2f}"


def rival_cell(row: Row, rival: str) -> str:
    if rival not in row.outcomes:
        return ""
    ratio = speedup(row, rival)
    if ratio is None:
        return "–"
    text = f"**{ratio_text(ratio)}**" if ratio < 1 else ratio_text(ratio)
    return text + ("†" if row.outcomes[rival].is_wrong else "")


def table_line(row: Row, rivals: list[str], peak_flops: float | None) -> list[str]:
    ours = row.outcomes["arrc"]
    time = digits(ours.median * 1e3) + ("†" if ours.is_wrong else "") if ours.median else "–"
    share, least = roofline_share(row, peak_flops), roofline(row, peak_flops)
    bound = [f"{share:.0%}", least[1]] if share and least else ["", ""]
    cells = [rival_cell(row, rival) for rival in rivals]
    return [f"`{row.name}`", time, f"{ours.spread:.0%}", *bound, *cells]


def table(rows: list[Row], peak_flops: float | None) -> str:
    rivals = rivals_in(rows)
    lines = [
        ["Dataset", "arrc, ms", "Spread", "Roofline", "Bound by", *(f"× {r}" for r in rivals)],
        ["---", "--:", "--:", "--:", "---", *["--:"] * len(rivals)],
    ]
    for group, title in GROUPS.items():
        if members := [row for row in rows if row.group == group]:
            lines += [table_line(row, rivals, peak_flops) for row in members]
            means = (mean_speedup(members, rival) for rival in rivals)
            cells = [ratio_text(mean) if mean else "" for mean in means]
            lines.append([f"{title}, geometric mean", "", "", "", "", *cells])
    return "".join("| " + " | ".join(line) + " |\n" for line in lines)


def remarks(rows: list[Row]) -> list[str]:
    found = []
    for row in rows:
        for name, outcome in row.outcomes.items():
            if outcome.failure:
                found.append(f"{name} on {row.name}: {outcome.failure}")
            elif outcome.is_wrong:
                found.append(f"{name} on {row.name}: wrong, with an error of {outcome.error:.2g}")
    return found
