"""Each page's Python blocks and `ensembla` commands work, in order, beside a copy of examples/.

Commands that need what a test cannot have follow the comment `<!-- not run: the reason -->`.
"""

import re
import shlex
import shutil
from itertools import pairwise

import matplotlib.pyplot as plt
import pytest
import sklearn

from ensembla.cli.main import run
from tests.reference.manual import PAGES, ROOT, tokens

# Up to a pipe, a redirection or the next command.
COMMAND = re.compile(r"^(?:\$ )?ensembla (.*?)(?: (?:\||>|&&) .*)?$", re.MULTILINE)


def steps(page):
    """Yield compiled Python blocks, and commands as lists of arguments."""
    for before, token in pairwise(tokens(page)):
        if token.type != "fence":
            continue
        if token.info == "python":
            refuse_addresses(token.content, page)
            yield compile("\n" * (token.map[0] + 1) + token.content, page, "exec")
        elif token.info in ("sh", "console") and not before.content.startswith("<!-- not run:"):
            for arguments in COMMAND.findall(token.content.replace("\\\n", " ")):
                refuse_addresses(arguments, page)
                yield shlex.split(arguments, comments=True)


def refuse_addresses(code, page):
    if "://" in code or "--scheduler" in code:
        raise ValueError(f"{page} names an address in code that is run, but tests dial nobody.")


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(steps(page))],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_the_code_runs(page, tmp_path, monkeypatch, request):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    request.addfinalizer(lambda: plt.close("all"))
    namespace = {"__name__": "__main__"}
    with sklearn.config_context():
        for step in steps(page):
            if isinstance(step, list):
                assert run(step) == 0, shlex.join(step)
            else:
                exec(step, namespace)


def test_the_readme_is_seen_to_hold_both_commands_and_python():
    found = list(steps(ROOT / "README.md"))
    commands = [step[0] for step in found if isinstance(step, list)]
    assert {"fit", "predict"} <= set(commands)
    assert len(commands) < len(found)
