"""Marking a student's answers to a problem."""

from ensembla.worked.document.numbers import DEFAULT_DIGITS
from ensembla.worked.marking.blank import blank_sheet
from ensembla.worked.marking.marker import mark_steps
from ensembla.worked.marking.report import mark_blocks, mark_results
from ensembla.worked.marking.sheet import read_answers
from ensembla.worked.methods import work
from ensembla.worked.printout import Printout
from ensembla.worked.problem.reading import ProblemError, Source, naming, read


def check(problem: Source, answers: Source, *, digits: int = DEFAULT_DIGITS) -> Printout:
    """Mark each answer as right, rounding carried forward, wrong, or following from a mistake.

    `problem` and `answers` are each the path of a TOML file, TOML text or a mapping. `digits` is
    the number of decimals shown. `results["mistakes"]` of the result names the wrong steps.
    """
    with naming(problem):
        given = read(problem)
        working = work(given)
    with naming(answers):
        sheet = read(answers)
        steps = list(working.steps(sheet))
        written = read_answers(sheet, steps)
        if not written:
            raise ProblemError('expected at least one answer in place of a ""')
    marks = mark_steps(steps, working.results, written)
    title = f"Marks: {given.get('title') or working.title}"
    return Printout(title, mark_results(marks), lambda: mark_blocks(marks), digits)


def blank_answers(problem: Source) -> str:
    """The text of an answers file with a gap for every step."""
    with naming(problem):
        return blank_sheet(list(work(read(problem)).steps({})))
