"""The compile cache, tried in new processes on a copy of the runtime with two tiny kernels."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ensembla

CALLEE = """
from ensembla.runtime.compile import inlined

@inlined
def amount():
    return {}
"""
CALLER = """
from ensembla.callee import amount
from ensembla.runtime.compile import kernel

@kernel
def add(number):
    return number + amount()
"""


class Install:
    def __init__(self, folder):
        self.package, self.cache = folder / "ensembla", folder / "cache"
        shutil.copytree(Path(ensembla.__file__).parent / "runtime", self.package / "runtime")
        (self.package / "__init__.py").touch()
        (self.package / "caller.py").write_text(CALLER)
        self.set_amount(1)

    def set_amount(self, amount):
        (self.package / "callee.py").write_text(CALLEE.format(amount))

    def start(self):
        program = "from ensembla.caller import add; print(add(10))"
        return subprocess.Popen(
            [sys.executable, "-B", "-c", program],
            cwd=self.package.parent,
            env={**os.environ, "ENSEMBLA_CACHE_DIR": str(self.cache)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, process=None):
        """Return the kernel's answer, and whether the process said that it compiled."""
        answer, notes = (process or self.start()).communicate()
        assert answer, notes
        return int(answer), "compiling" in notes


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


def test_a_kernel_compiles_once_and_again_when_its_callee_changes(install):
    assert [install.run(), install.run()] == [(11, True), (11, False)]
    install.set_amount(2)
    assert install.run() == (12, True)


def test_of_several_processes_starting_at_once_only_one_compiles(install):
    processes = [install.start() for _ in range(3)]
    assert sorted(map(install.run, processes)) == [(11, False), (11, False), (11, True)]


def test_nothing_needs_to_be_writable(install):
    # A file in the way stops even the superuser, whom permissions do not.
    install.cache.touch()
    before = sorted(install.package.parent.rglob("*"))
    assert install.run() == (11, True)
    assert sorted(install.package.parent.rglob("*")) == before


def test_a_damaged_cache_is_mended(install):
    install.run()
    for file in install.cache.rglob("*.nbc"):
        file.write_bytes(file.read_bytes()[:100])
    assert [install.run(), install.run()] == [(11, True), (11, False)]
