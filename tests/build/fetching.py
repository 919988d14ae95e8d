# SPDX-License-Identifier: GPL-2.0
"""tools/fetch-kernel and tools/install-deps, against a stand-in for apt."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .support import Case, output, run, write

# The mirror has one version of the kernel; the lists are a copy of that fact.
STAND_INS = {
    "sudo": 'exec "$@"',
    "dpkg-query": 'sed "s/^/installed /" "$APT/installed"',
    "apt-cache": 'n=$(cat "$APT/lists") && '
                 'echo "Depends: linux-image-6.12.$n+deb12-amd64 (= 6.12.$n-1)"',
    "apt-get": r'''
        echo "$*" >>"$APT/log"
        n=$(cat "$APT/mirror") || exit 100
        case $* in
        *update) echo "$n" >"$APT/lists" ;;
        *install*) shift $(($# - 1)) && echo "$1" >>"$APT/installed" ;;
        *download*"=6.12.$n-1")
            mkdir -p deb/DEBIAN deb/lib/modules "deb/usr/src/linux-headers-6.12.$n+deb12-amd64"
            printf 'Package: p\nVersion: 1\nArchitecture: all\n' >deb/DEBIAN/control
            chmod -R u=rwX,go=rX,g-s deb
            dpkg-deb --nocheck -b deb whole.deb
            if [ -e "$APT/cut" ]; then echo half >z.deb; fi ;;
        *) exit 100 ;;
        esac''',
}


class Fetching(Case):
    def setUp(self):
        super().setUp()
        for name, script in STAND_INS.items():
            write(self.tmp / "bin" / name, f"#!/bin/sh\n{script}\n")
            (self.tmp / "bin" / name).chmod(0o755)
        write(self.tmp / "mirror", "7")
        write(self.tmp / "log", "")
        self.env = {"PATH": f"{self.tmp}/bin:/usr/bin:/bin", "APT": str(self.tmp),
                    "VERBENA_CACHE": str(self.tmp / "cache")}

    def fetch(self, *parts):
        return output("tools/fetch-kernel", *parts, env=self.env)

    def apt_log(self):
        return (self.tmp / "log").read_text()

    def test_callers_share_one_download_and_then_need_no_network(self):
        with ThreadPoolExecutor(4) as pool:
            (path,) = set(pool.map(self.fetch, ["image"] * 4))
        self.assertTrue(Path(path, "lib/modules").is_dir())
        log = self.apt_log()
        self.assertEqual(log.count("download"), 1)

        (self.tmp / "mirror").unlink()
        self.assertEqual(self.fetch("image", "release"), f"{path}\n6.12.7+deb12-amd64")
        self.assertEqual(self.apt_log(), log)
        self.assert_refused(run("tools/fetch-kernel", "headers", env=self.env))
        self.assertEqual(self.fetch("image"), path)

    def test_a_part_unpacked_halfway_is_fetched_again(self):
        write(self.tmp / "cut", "")
        done = run("tools/fetch-kernel", "image", env=self.env)
        self.assert_refused(done)
        self.assertEqual(done.stdout, "")
        (self.tmp / "cut").unlink()
        self.fetch("image")
        self.assertEqual(self.apt_log().count("download"), 2)

    def test_all_parts_move_on_when_debian_withdraws_a_version(self):
        self.fetch("image")
        write(self.tmp / "mirror", "8")
        self.assertIn("/6.12.7-1/", self.fetch("image"))
        self.assertEqual(self.fetch("image", "headers").count("/6.12.8-1/"), 2)
        write(self.tmp / "mirror", "9")
        self.assertIn("/6.12.9-1/", self.fetch("--update", "image"))

    def test_only_missing_packages_of_the_group_are_installed(self):
        write(self.tmp / "installed", "flake8\ngit\nmypy\nperl\nshellcheck\n")
        for _ in range(2):
            output("tools/install-deps", "lint", env=self.env)
        update, install = self.apt_log().splitlines()
        self.assertTrue(update.endswith(" update"))
        self.assertTrue(install.endswith("--no-install-recommends sparse"))

    def test_unknown_words_are_named(self):
        self.assert_refused(run("tools/install-deps", "lnt", env=self.env), "no group 'lnt'")
        self.assert_refused(run("tools/fetch-kernel", "img", env=self.env), "no part 'img'")
