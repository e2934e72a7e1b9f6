"""The documents as their readers get them: in a browser, through pdflatex, as Markdown."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from ensembla import check, solve
from tests.reference.problems import (
    AWKWARD_NAMES,
    EXAMPLE_FILES,
    EXAMPLES,
    awkward_problems,
    large_problem,
)

ADABOOST = EXAMPLES / "adaboost.toml"
ANSWERS = {
    "adaboost": ["0.549306", "5/18", "tied", "No straight line", "0.255413"],
    "bagging": ["2.5", "1/3", "15625"],
    "bootstrap": ["0.339917", "3, 7, 10"],
    "equal-vote": ["h2, h3, h5", "worse than chance"],
    "forest": ["3/4", "0.25"],
    "majority": ["35995", "462"],
    "soft-vote": ["0.58", "7/10"],
    "stacking": ["77/25", "0.32"],
}


def tool(name):
    if path := shutil.which(name):
        return path
    stop = pytest.fail if os.environ.get("ENSEMBLA_TEST_REQUIRE_TOOLS") else pytest.skip
    return stop(f"{name} is not installed")


@pytest.fixture(scope="module")
def browser():
    chromium = tool("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Open a document offline; it must ask for nothing but itself."""
    page, requests = browser.new_page(offline=True), []
    page.on("request", lambda request: requests.append(request.url))
    path = tmp_path / "solution.html"

    def show(solution, width=900):
        solution.save(path)
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        assert set(requests) == {path.as_uri()}
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield show
    page.close()


def printed(solutions, folder):
    """The text of the PDF. Several documents share one run, since starting TeX takes longest."""
    first, *rest = (solution.render("latex") for solution in solutions)
    bodies = "".join(re.split(r"\\(?:begin|end){document}", source)[1] for source in rest)
    source = first.replace(r"\end{document}", bodies + r"\end{document}")
    (folder / "s.tex").write_text(source, encoding="utf-8")
    command = [tool("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "s.tex"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-2000:]
    assert not re.findall(r"Overfull.*", run.stdout)
    command = [tool("pdftotext"), "-layout", "s.pdf", "-"]
    return subprocess.check_output(command, cwd=folder, encoding="utf-8")


@pytest.mark.parametrize("format", ["text", "markdown", "html", "latex"])
@pytest.mark.parametrize("name", ANSWERS)
def test_a_worksheet_hides_what_the_solution_shows(name, format):
    def readable(worksheet):
        text = solve(EXAMPLES / f"{name}.toml", worksheet=worksheet).render(format)
        return re.sub(r"<style>[^<]*|<[a-z][^<>]*>|base64,.*|\\(path|node).*|[\d.]+em", "", text)

    solution, worksheet = readable(False), readable(True)
    assert [answer for answer in ANSWERS[name] if answer not in solution] == []
    assert [answer for answer in ANSWERS[name] if answer in worksheet] == []


def test_a_json_worksheet_keeps_the_problem_alone():
    sheet = json.loads(solve(ADABOOST, worksheet=True).render("json"))
    assert sheet["rounds"][0]["chosen"] is sheet["rounds"][0]["next_weights"] is None
    assert sheet["problem"]["labels"] == [1, 1, -1, -1]


@pytest.mark.parametrize("problem", awkward_problems(), ids=lambda problem: problem["method"])
def test_names_stay_text_in_markdown(problem):
    page = MarkdownIt("commonmark").enable("table").render(solve(problem).render("markdown"))
    assert not re.search(r"<(b|a|code|ol|ul|li)\b|<em>x", page)
    cells = {html.unescape(cell) for cell in re.findall(r"<td>(.*)</td>", page)}
    assert cells >= set(AWKWARD_NAMES[:4])


def test_a_notebook_gets_a_fragment():
    fragment = solve(ADABOOST)._repr_html_()
    assert "<svg" in fragment
    assert "<body" not in fragment


@pytest.mark.parametrize("width", [380, 900])
def test_every_example_fits_the_window(show, width):
    for problem in [*EXAMPLE_FILES, large_problem()]:
        solution = solve(problem)
        assert show(solution, width).inner_text("h1") == solution.title


def test_the_browser_draws_weights_and_regions(show):
    page = show(solve(ADABOOST))
    assert "5/18 ≈ 0.277778" in page.inner_text("article")
    second_round = page.get_by_role("img", name="Round 2: h3")
    first, second = (
        dot.bounding_box() for dot in second_round.locator("circle[fill^='#']").all()[1:]
    )
    assert (first["width"] / second["width"]) ** 2 == pytest.approx(3, rel=0.1)

    final = page.get_by_role("img", name="The ensemble after round 3")
    final.scroll_into_view_if_needed()
    region = """label => { const box = label.getBoundingClientRect();
        const under = document.elementsFromPoint(box.x + box.width / 2, box.y + box.height / 2);
        return under.filter(shape => shape.tagName == "polygon").pop().getAttribute("fill"); }"""
    colours = [
        final.locator("text[fill='#1C2128']").get_by_text(name, exact=True).evaluate(region)
        for name in ("1", "2", "3", "4", "q1")
    ]
    assert colours[0] == colours[1] != colours[2] == colours[3] == colours[4]


def test_names_stay_text_in_the_browser(show):
    for problem in awkward_problems():
        page = show(solve(problem))
        assert page.locator("b").count() == 0
        assert set(page.locator("td").all_inner_texts()) >= set(AWKWARD_NAMES[:4])


def test_every_example_and_worksheet_compiles(tmp_path):
    solutions = [solve(path, worksheet=blank) for path in EXAMPLE_FILES for blank in (False, True)]
    marks = check(ADABOOST, EXAMPLES / "answers" / "adaboost.toml")
    text = printed([*solutions, marks, solve(large_problem())], tmp_path)
    assert re.search(r"in round 3 +follows from Z ?3 +0.0526 +0.055556", text)
    assert [
        answer for answers in ANSWERS.values() for answer in answers if answer not in text
    ] == []


def test_every_letter_compiles(tmp_path):
    letters = [chr(code) for code in (*range(0xA0, 0x220), *range(0x391, 0x3CA))]
    letters += [chr(code) for code in (*range(0x2010, 0x2028), *range(0x20A0, 0x2130))]
    titles = [" ".join(letters[start : start + 100]) for start in range(0, len(letters), 100)]
    solutions = [solve(method="bagging", title=title, rows=1, draws=[[1]]) for title in titles]
    assert "éêë" in printed(solutions, tmp_path).replace(" ", "")


def test_names_stay_text_in_the_pdf(tmp_path):
    text = printed([solve(problem) for problem in awkward_problems()], tmp_path)
    assert [name for name in AWKWARD_NAMES[:3] if name not in text] == []
    assert "[[{}]] [U+4E2D]" in text
