# SPDX-License-Identifier: GPL-2.0
"""Each linter of tools/lint finds its kind of fault."""

from .support import MiniatureCase, run, write


class Linting(MiniatureCase):
    def lint(self, *paths):
        return run("tools/lint", *paths, cwd=self.project, env=self.env)

    def test_a_fault_in_c_is_reported_until_it_is_mended(self):
        self.write_module("core/ib_core.c", "static const int unread = 1 ;")
        self.assert_refused(self.lint("core/ib_core.c"), "SPACING", "unused-const-variable")
        self.write_module("core/ib_core.c", "static __be32 wire __used = 1;")
        for _ in range(2):
            self.assert_refused(self.lint("core/ib_core.c"), "restricted __be32")
        self.write_module("core/ib_core.c", "static __be32 wire __used;")
        done = self.lint("core/ib_core.c")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_faults_in_scripts_are_reported(self):
        write(self.project / "tools/new/shell", "#!/bin/sh\nrm $1\n")
        write(self.project / "tools/new/python", "#!/usr/bin/python3\ndef f(x): return x \n")
        self.assert_refused(self.lint("tools/new"), "new/shell: no 'SPDX", "SC2086", "W291",
                            "missing a type annotation")
