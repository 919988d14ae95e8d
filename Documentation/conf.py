# SPDX-License-Identifier: GPL-2.0
"""For `make htmldocs`, which says where the kernel's source is: kernel-doc is there."""

import os
import re
import sys
from pathlib import Path

from docutils import nodes

linux = Path(os.environ["LINUX_SOURCE"])
sys.path.insert(0, str(linux / "Documentation/sphinx"))

project = "Verbena"
copyright = "the Verbena project, under GPL-2.0"
extensions = ["kerneldoc"]
primary_domain = "c"
highlight_language = "none"
kerneldoc_bin = str(linux / "scripts/kernel-doc")
kerneldoc_srctree = str(Path(__file__).resolve().parents[1])


def link_page_names(app, tree):
    """The pages name each other as files, which also reads well as plain text."""
    for text in list(tree.findall(nodes.Text)):
        parts = re.split(r"([\w-]+)\.rst\b", text)
        if len(parts) > 1 and isinstance(text.parent, nodes.paragraph):
            text.parent.replace(text, [
                nodes.reference("", part, refuri=f"{part}.html") if index % 2 else nodes.Text(part)
                for index, part in enumerate(parts)])


def setup(app):
    app.connect("doctree-read", link_page_names)
