# SPDX-License-Identifier: GPL-2.0
"""What the tests of the build share."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]


def run(*command, cwd=PROJECT, env=None):
    """Run as from a user's shell, with standard output and error apart."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    inherited["PATH"] += ":/usr/sbin:/sbin"
    return subprocess.run(command, cwd=cwd, env={**inherited, "LC_ALL": "C", **(env or {})},
                          stdin=subprocess.DEVNULL, capture_output=True, text=True)


def output(*command, **options):
    done = run(*command, **options)
    if done.returncode:
        raise AssertionError(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout.strip()


def kernel(part):
    return Path(output("tools/fetch-kernel", part))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def snapshot(root):
    """Everything about a tree but its time stamps."""
    def describe(path):
        if path.is_symlink():
            return os.readlink(path)
        return path.stat().st_mode, path.is_file() and hash(path.read_bytes())

    return {str(path.relative_to(root)): describe(path) for path in root.rglob("*")}


class Case(unittest.TestCase):
    def setUp(self):
        self.tmp = Path(tempfile.mkdtemp(prefix="verbena-")).resolve()
        self.addCleanup(shutil.rmtree, self.tmp)

    def assert_refused(self, done, *phrases):
        said = done.stdout + done.stderr
        self.assertNotEqual(done.returncode, 0, said)
        for phrase in phrases:
            self.assertIn(phrase, said)

    def assert_same(self, before, root):
        after = snapshot(root)
        self.assertEqual([name for name in sorted(before | after)
                          if before.get(name) != after.get(name)], [])


class MiniatureCase(Case):
    """The real build machinery around a core of one file, which a test may spoil."""

    def setUp(self):
        super().setUp()
        self.project = self.tmp / "project"
        for name in ("tools", "packaging"):
            shutil.copytree(PROJECT / name, self.project / name)
        for name in ("Makefile", "Kbuild", "Kconfig", ".flake8"):
            shutil.copy(PROJECT / name, self.project)
        for top in ("core", "hw", "sw", "ulp"):
            for kbuild in (PROJECT / top).rglob("Kbuild"):
                write(self.project / kbuild.relative_to(PROJECT), "")
        write(self.project / "core/Kbuild", "obj-$(CONFIG_INFINIBAND) += ib_core.o\n")
        write(self.project / "include/rdma/ib_verbs.h", "#define OURS 1\n")
        self.write_module("core/ib_core.c", "")

        self.kdir = kernel("headers")
        (self.tmp / "cache").mkdir()
        (self.tmp / "cache/kernel").symlink_to(kernel("image").parents[1])
        self.env = {"VERBENA_CACHE": str(self.tmp / "cache")}

    def write_module(self, name, body):
        write(self.project / name,
              "// SPDX-License-Identifier: GPL-2.0\n#include <linux/module.h>\n"
              f'{body}\nMODULE_DESCRIPTION("Miniature");\nMODULE_LICENSE("GPL");\n')

    def make(self, *arguments):
        return run("make", f"KDIR={self.kdir}", *arguments, cwd=self.project, env=self.env)

    def assert_makes(self, *arguments):
        done = self.make(*arguments)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done
