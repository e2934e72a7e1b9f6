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
# The kernel reaches its callee through each form of import in turn.
MODULES = {
    "__init__": "",
    "caller": """
from ensembla.inner.first import amount
from ensembla.runtime.compile import kernel

@kernel
def add(numbers):
    return numbers[0] + amount()
""",
    "inner/__init__": "",
    "inner/first": "from ensembla.inner import other, second\namount = second.amount",
    "inner/second": "from ensembla.inner import (\n other,\n third as t,\n)\namount = t.amount",
    "inner/third": "import ensembla.callee\namount = ensembla.callee.amount",
    "inner/other": "",
}
PROGRAM = "import numpy; from ensembla.caller import add; print(add(numpy.array([10])[:{}]))"


class Install:
    def __init__(self, folder):
        self.package, self.cache = folder / "ensembla", folder / "cache"
        shutil.copytree(Path(ensembla.__file__).parent / "runtime", self.package / "runtime")
        (self.package / "inner").mkdir()
        for name, text in MODULES.items():
            (self.package / f"{name}.py").write_text(text)
        self.set_amount(1)

    def set_amount(self, amount):
        (self.package / "callee.py").write_text(CALLEE.format(amount))

    def start(self, n_numbers=1, check_bounds=False):
        settings = {"ENSEMBLA_CACHE_DIR": self.cache, "NUMBA_BOUNDSCHECK": int(check_bounds)}
        return subprocess.Popen(
            [sys.executable, "-B", "-c", PROGRAM.format(n_numbers)],
            cwd=self.package.parent,
            env=os.environ | {name: str(value) for name, value in settings.items()},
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


def test_unchecked_code_is_not_served_when_bounds_are_to_be_checked(install):
    install.run()
    assert "IndexError" in install.start(n_numbers=0, check_bounds=True).communicate()[1]
    assert install.run() == (11, False)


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
