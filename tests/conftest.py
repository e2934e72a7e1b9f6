"""Fixtures that several folders of tests share."""

import gc
import json
import signal

import pytest

from ensembla.cli.main import run
from tests.reference.tools import tool


def pytest_collection_finish():
    """All that was imported lasts, so searching it for cycles again and again only costs time."""
    gc.freeze()


@pytest.fixture(scope="module")
def browser():
    chromium = tool("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def ctrl_c():
    """Let Ctrl-C through, which a shell's background job starts by ignoring."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder; give what it printed, or its one line of error."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments, fails=False):
        status = run([str(each) for each in arguments])
        out, err = capsys.readouterr()
        assert (status != 0) == fails, err
        if fails:
            assert err.count("ensembla: ") == 1
            return err.splitlines()[-1]
        return json.loads(out) if "--json" in arguments else out

    return command


@pytest.fixture
def few_rounds(monkeypatch):
    """On a small table, the automatic ensemble's boosters would take thousands of tiny steps."""
    monkeypatch.setattr("ensembla.ensemble.auto.roster._ROUNDS", (100, 150))
