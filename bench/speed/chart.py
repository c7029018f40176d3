"""The results as an SVG chart: each rival's time over arrc's, on a logarithmic axis."""

import math
from html import escape

from .measure import Row
from .report import rivals_in, speedup

WIDTH, LEFT, RIGHT, TOP, STEP = 760, 130, 30, 84, 19
# Colours that stay apart for colour-blind readers, each with its own shape as well.
MARKS = [
    ("#0072b2", "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0z"),
    ("#d55e00", "M-4-4h8v8h-8z"),
    ("#009e73", "M0-5.5l5.5 5.5-5.5 5.5-5.5-5.5z"),
    ("#cc79a7", "M0-5l5.5 9.5h-11z"),
    ("#e69f00", "M0 5l5.5-9.5h-11z"),
]


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def mark(index: int, x: float, y: float, is_wrong: bool = False) -> str:
    colour, outline = MARKS[index % len(MARKS)]
    paint = f'fill="{"white" if is_wrong else colour}" stroke="{colour}"'
    return f'<path transform="translate({x:.1f} {y:.1f})" d="{outline}" {paint}/>'


def chart(rows: list[Row], device: str) -> str:
    rivals = rivals_in(rows)
    ratios = [ratio for row in rows for rival in rivals if (ratio := speedup(row, rival))]
    low = math.floor(math.log2(min([0.5, *ratios])))
    high = math.ceil(math.log2(max([2.0, *ratios])))
    bottom = TOP + STEP * len(rows)

    def place(ratio: float) -> float:
        return LEFT + (math.log2(ratio) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    parts = [
        f'<rect width="{WIDTH}" height="{bottom + 50}" fill="white"/>',
        text(16, 24, "Each rival's time over arrc's", 'font-size="16" font-weight="bold"'),
        text(16, 43, f"{device}. A hollow mark is a wrong result.", 'fill="#555"'),
        f'<path d="M{LEFT} {TOP}H{place(1):.1f}V{bottom}H{LEFT}z" fill="#fbeae5"/>',
        text(place(1) - 8, bottom + 38, "← arrc is slower", 'text-anchor="end"'),
        text(place(1) + 8, bottom + 38, "arrc is faster →"),
    ]
    for index, rival in enumerate(rivals):
        x = LEFT + 130 * index
        parts += [mark(index, x, 66), text(x + 10, 70, rival)]
    for ratio in (2.0**power for power in range(low, high + 1)):
        colour = "#333" if ratio == 1 else "#ddd"
        parts.append(f'<path d="M{place(ratio):.1f} {TOP}V{bottom}" stroke="{colour}"/>')
        label = f"{ratio:g}×" if ratio >= 1 else f"1/{1 / ratio:g}"
        parts.append(text(place(ratio), bottom + 17, label, 'text-anchor="middle"'))
    for line, row in enumerate(rows):
        y = TOP + STEP * (line + 0.5)
        parts.append(text(LEFT - 10, y + 4, row.name, 'text-anchor="end"'))
        parts.append(f'<path d="M{LEFT} {y}H{WIDTH - RIGHT}" stroke="#0001"/>')
        for index, rival in enumerate(rivals):
            if found := speedup(row, rival):
                parts.append(mark(index, place(found), y, row.outcomes[rival].is_wrong))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 50}" '
        f'width="{WIDTH}" font-family="sans-serif" font-size="12">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])
