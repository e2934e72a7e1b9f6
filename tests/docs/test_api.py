"""The API reference is current and complete."""

import inspect
import re

import pytest

from docs.make_api import PAGE, public_names, read_docstring, reference

PUBLIC = {name: thing for _, offered in public_names() for name, thing in offered}
IN_THE_INTRODUCTION = {"X", "y", "model", "path", "ax"}


def test_the_page_is_current():
    is_current = PAGE.read_text("utf-8") == reference()
    assert is_current, "A docstring or signature has changed: run `make api`."


@pytest.mark.parametrize("name", PUBLIC)
def test_every_parameter_is_documented(name):
    prose, sections = read_docstring(PUBLIC[name])
    listed = {each for entry in sections.get("Parameters", []) for each in entry.names}
    mentioned = set(re.findall(r"`(\w+)", prose))
    unexplained = set(inspect.signature(PUBLIC[name]).parameters) - listed - mentioned
    assert not unexplained - IN_THE_INTRODUCTION
