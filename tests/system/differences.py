# SPDX-License-Identifier: GPL-2.0
"""Compares what two providers handed to a model, and holds that against a table of reasons.

The table is TOML. Each [[difference]] has a reason, and for each member of Difference a shell
pattern or a list of them.
"""

import difflib
import fnmatch
import tomllib
from typing import NamedTuple


class Difference(NamedTuple):
    step: str
    record: str
    field: str
    stock: str
    ours: str

    def __str__(self):
        return f"{self.step}: {self.record} {self.field}: stock {self.stock}, ours {self.ours}"


def title(record):
    return record.fields.get("command") or record.fields.get("name") or record.kind


def differences(where, stock, ours):
    """Of the records of two runs of one step. One that a run lacks differs in "record"."""
    titles = [list(map(title, records)) for records in (stock, ours)]
    for tag, *bounds in difflib.SequenceMatcher(None, *titles, autojunk=False).get_opcodes():
        left, right = stock[slice(*bounds[:2])], ours[slice(*bounds[2:])]
        if tag != "equal":
            yield from (Difference(where, title(each), "record", "present", "absent")
                        for each in left)
            yield from (Difference(where, title(each), "record", "absent", "present")
                        for each in right)
            continue
        for one, other in zip(left, right):
            for field in one.fields | other.fields:
                values = [each.fields.get(field, "absent") for each in (one, other)]
                if values[0] != values[1]:
                    yield Difference(where, title(one), field, *values)


def explains(entry, difference):
    def matches(patterns, text):
        return any(fnmatch.fnmatchcase(text, pattern)
                   for pattern in ([patterns] if isinstance(patterns, str) else patterns))

    return bool(entry["reason"].strip()) and all(
        matches(entry[member], text) for member, text in difference._asdict().items())


class Explained:
    """Tests for a TestCase that has `found`, a list of Difference, and `table`, a Path."""

    def entries(self):
        return tomllib.loads(self.table.read_text()).get("difference", [])

    def test_each_difference_has_a_reason(self):
        entries = self.entries()
        unexplained = {}
        for each in self.found:
            if not any(explains(entry, each) for entry in entries):
                unexplained.setdefault(each._replace(step=""), []).append(each)
        if unexplained:
            self.fail("\n".join(f"{first} ({len(more)} more, the last in {more[-1].step})"
                                if more else str(first) for first, *more in unexplained.values()))

    def test_each_reason_has_a_difference(self):
        self.assertEqual([entry for entry in self.entries()
                          if not any(explains(entry, each) for each in self.found)], [])
