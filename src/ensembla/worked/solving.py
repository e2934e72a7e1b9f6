"""Solving a problem."""

from typing import Any

from ensembla.worked.document.numbers import DEFAULT_DIGITS
from ensembla.worked.formats.json import blanked
from ensembla.worked.methods import work
from ensembla.worked.printout import Printout
from ensembla.worked.problem.reading import Source, naming, read


def solve(
    problem: Source | None = None,
    *,
    digits: int = DEFAULT_DIGITS,
    worksheet: bool = False,
    **keys: Any,
) -> Printout:
    """Work a small ensemble problem step by step, in exact arithmetic.

    `problem` is the path of a TOML file, TOML text or a mapping; `keys` add to it or replace its
    own. `digits` is the number of decimals shown. A `worksheet` leaves the answers blank.
    A faulty problem raises a `ValueError` that names the key.

    >>> solve(method="majority", voters=11, error=0.25).results["votes"][0]["error"]
    Fraction(35995, 1048576)
    """
    source = {} if problem is None else problem
    with naming(source):
        given = read(source) | read(keys)
        working = work(given)
    title = given.get("title") or working.title
    answers = blanked(working.results) if worksheet else working.results
    results = {"method": given["method"], "title": title, **answers, "problem": given}
    return Printout(title, results, working.blocks, digits, worksheet)
