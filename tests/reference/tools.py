"""Programs that some tests need: required in CI, and skipped elsewhere if they are absent."""

import os
import shutil

import pytest


def tool(name):
    if path := shutil.which(name):
        return path
    stop = pytest.fail if os.environ.get("ENSEMBLA_TEST_REQUIRE_TOOLS") else pytest.skip
    return stop(f"{name} is not installed")
