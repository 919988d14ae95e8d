# SPDX-License-Identifier: GPL-2.0
"""A bar chart, in SVG, of how many times as fast as stock Verbena and TCP are."""

from xml.sax.saxutils import escape

from .rig import STOCK, TCP, VERBENA
from .tables import ratio
from .timing import Results

COLOURS = {STOCK: "#b8b8b8", VERBENA: "#6a3fb5", TCP: "#58a6a0"}
WIDTH, LABELS, BARS, TOP = 720, 200, 460, 56
BAR, GAP = 11, 12


def _text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def _box(x: float, y: float, width: float, colour: str) -> str:
    return (f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{BAR - 1}" '
            f'fill="{colour}"/>')


def draw(results: Results, caption: str) -> str:
    bars = {work: {whose: value for whose in COLOURS if (value := ratio(results, work, whose))}
            for work, contender in results if contender == VERBENA}
    scale = BARS / max(value for row in bars.values() for value in row.values())

    parts = [_text(10, 18, caption)]
    for index, (whose, colour) in enumerate(COLOURS.items()):
        parts += [_box(LABELS + 90 * index, 30, BAR, colour),
                  _text(LABELS + 90 * index + BAR + 4, 39, whose.title)]
    y = TOP
    for work, row in bars.items():
        parts.append(_text(LABELS - 8, y + BAR * len(row) / 2 + 4, work.title, "end"))
        for whose, value in row.items():
            parts.append(_box(LABELS, y, value * scale, COLOURS[whose]))
            if whose != STOCK:
                parts.append(_text(LABELS + value * scale + 4, y + BAR - 2, f"{value:.1f}×"))
            y += BAR
        y += GAP
    return "\n".join([
        "<!-- SPDX-License-Identifier: GPL-2.0 -->",
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" '
        'font-family="sans-serif" font-size="11">',
        f'<rect width="{WIDTH}" height="{y}" fill="white"/>', *parts, "</svg>\n"])
