# SPDX-License-Identifier: GPL-2.0
"""Results as tables of reStructuredText."""

from .rig import SMC_ALONE, STOCK, TCP, VERBENA, Contender
from .timing import Results, Samples
from .works import Work


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 20 else f"{value:.1f}"


def table(rows: list[list[str]]) -> str:
    """The first row is the heading."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    rule = ["=" * width for width in widths]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip()
                     for row in (rule, rows[0], rule, *rows[1:], rule)) + "\n"


def ratio(results: Results, work: Work, contender: Contender) -> float | None:
    """How many times as fast as stock a contender is, by their medians."""
    its, stock = results.get((work, contender)), results.get((work, STOCK))
    return its.median / stock.median if its and its.rates and stock and stock.rates else None


def _cell(work: Work, samples: Samples | None) -> str:
    if not samples:
        return ""
    if not samples.rates:
        return "failed"
    least, *_, most = sorted(map(work.figure, 2 * samples.rates))
    return (f"{number(work.figure(samples.median))} ({number(least)}–{number(most)})" +
            f", {samples.failures} failed" * bool(samples.failures))


def _times(value: float | None) -> str:
    return f"{value:.2f}×" if value else ""


def beside_stock(results: Results, contender: Contender, with_targets: bool) -> str:
    """Medians with their ranges. TCP stands beside Verbena only."""
    rows = [["Work", "Unit", STOCK.title, contender.title, "Ratio"] + ["Target"] * with_targets +
            [TCP.title] * (contender == VERBENA)]
    for work in (work for work, whose in results if whose == contender):
        row = [work.title, work.unit,
               *(_cell(work, results.get((work, whose))) for whose in (STOCK, contender)),
               _times(ratio(results, work, contender))]
        if with_targets:
            row.append(f"{work.smc_target if contender == SMC_ALONE else work.target:.2g}×")
        if contender == VERBENA:
            row.append(_cell(work, results.get((work, TCP))))
        rows.append(row)
    return table(rows) if rows[1:] else ""
