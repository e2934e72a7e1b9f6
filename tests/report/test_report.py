"""The report, as its readers get it: in a real browser, offline."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

import ensembla
from tests.reference.models import fitted, rows

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
PHONE, DESKTOP = 360, 1200
MARKUP = [
    "<script>alert(1)</script>",
    '"><img src=x>',
    "</svg><b>$\\x{$",
    "{{ 7 * 7 }}",
    "長い" * 60,
]


@pytest.fixture
def show(browser, tmp_path):
    """Open the report; it must ask for nothing but itself, and fit the window."""
    page, events = browser.new_page(offline=True), []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    address = (tmp_path / "r.html").as_uri()

    def show():
        page.goto(address)
        assert set(events) == {address}
        for width in (DESKTOP, PHONE):
            page.set_viewport_size({"width": width, "height": 700})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert not re.search(r"\b(nan|None|inf)\b", page.inner_text("body"))
        return page

    yield show
    page.close()


def fit(command, data, target, method="forest"):
    return command(
        "fit",
        data,
        "--target",
        target,
        "--method",
        method,
        "-o",
        "m",
        "--report",
        "r.html",
        "--json",
    )


def cells(page, selector):
    return [
        line.locator("td").all_inner_texts() for line in page.locator(f"{selector} tbody tr").all()
    ]


def test_a_report_leads_with_the_score_that_fit_prints(command, show):
    score = fit(command, PENGUINS, "species")["score"]
    page = show()
    keys = page.locator("section").evaluate_all("all => all.map(section => section.id)")
    assert (
        " ".join(keys) == "verdict leaderboard errors calibration diversity size importance columns"
    )
    verdict = page.inner_text("#verdict")
    assert verdict.startswith("Clearly better than guessing")
    assert f"{score['model']['accuracy']:.1%}" in verdict
    assert f"{152 / 344:.1%}" in verdict
    assert "best single" in verdict
    box = page.locator("#verdict").bounding_box()
    assert box["y"] + box["height"] < 700
    assert page.locator("#importance th").first.inner_text() == "bill_length_mm"
    assert ["island", "category", "3 levels"] in cells(page, "#columns")
    assert page.locator("svg text").first.bounding_box()["height"] >= 11


def test_the_confusion_matrix_is_scikit_learns(show, tmp_path):
    model, (X, y) = fitted("three stack"), rows("three", 300, seed=1)
    ensembla.write_report(model, X, y, tmp_path / "r.html")
    shown = [[int(cell or 0) for cell in line] for line in cells(show(), "#errors .grid")]
    assert shown == confusion_matrix(y, model.predict(X)).tolist()


@pytest.mark.parametrize(
    "name",
    [
        "three tree",
        "two boosting",
        "value adaboost",
        "three hard vote",
        "value auto",
        "three bagged neighbours",
    ],
)
def test_every_kind_of_model_has_a_report(name, show, tmp_path):
    ensembla.write_report(fitted(name), *rows(name, 200, seed=1), tmp_path / "r.html")
    assert show().locator("#importance tr").count() == 7


def test_a_phone_shows_a_matrix_of_seven_whole_and_says_when_one_goes_on(show, tmp_path):
    X = np.random.default_rng(0).random((600, 2))
    for n_classes in (7, 20):
        y = [f"kind number {code}" for code in (X[:, 0] * n_classes).astype(int)]
        tree = ensembla.DecisionTreeClassifier(random_state=0).fit(X[:300], y[:300])
        ensembla.write_report(tree, X[300:], y[300:], tmp_path / "r.html")
        grid = show().locator("#errors .grid")
        goes_on = grid.locator(".scroll").evaluate("box => box.scrollWidth > box.clientWidth")
        assert goes_on == ("Swipe" in grid.inner_text()) == (n_classes == 20)


def test_random_labels_get_a_plain_no(command, show):
    random = np.random.default_rng(0)
    pd.DataFrame(random.random((400, 4))).assign(y=random.choice(["a", "b"], 400)).add_prefix(
        "c"
    ).to_csv("t.csv", index=False)
    fit(command, "t.csv", "cy")
    assert show().locator("#verdict.bad").count() == 1


def test_30_classes_and_2000_columns_stay_readable(command, show):
    random = np.random.default_rng(0)
    codes = np.arange(300) % 30
    frame = pd.DataFrame(random.random((300, 2000), np.float32)).add_prefix("gene_")
    frame.iloc[:, 700:900] += codes[:, None].astype(np.float32) / 20
    frame.assign(y=[f"kind number {code}" for code in codes]).to_parquet("t.parquet")
    fit(command, "t.parquet", "y")
    page = show()
    assert page.locator("#errors .grid tbody td").count() == 900
    assert 700 <= int(page.locator("#importance th").first.inner_text()[5:]) < 900
    assert page.evaluate("document.documentElement.scrollHeight") < 7000
    page.get_by_text("All 2,000 columns").click()
    assert page.locator("#columns").get_by_text("gene_1999").is_visible()


@pytest.mark.parametrize("n_classes", [2, 5])
def test_names_and_values_stay_text(command, show, n_classes):
    codes = np.arange(100) % n_classes
    frame = pd.DataFrame(
        np.random.default_rng(0).normal(codes, size=(4, 100)).T, columns=MARKUP[1:]
    )
    frame.assign(**{MARKUP[0]: np.array(MARKUP[::-1][2:] + MARKUP[3:])[codes]}).to_parquet(
        "<i>.parquet"
    )
    fit(command, "<i>.parquet", "last")
    page = show()
    assert page.locator("script, img, b, i").count() == 0
    assert page.inner_text("h1") == f"Predicting {MARKUP[0]}"
    assert set(page.locator("#importance th").all_inner_texts()) == set(MARKUP[1:])
    assert MARKUP[2] in page.inner_text("#errors")


def test_evaluate_reports_on_new_rows_and_warns_of_old_ones(command, show):
    penguins = pd.read_csv(PENGUINS)
    penguins[::2].to_csv("old.csv", index=False)
    penguins[1::2].replace({"Chinstrap": "Emperor"}).to_csv("new.csv", index=False)
    command("fit", "old.csv", "--target", "species", "--method", "forest", "-o", "m")
    score = command("evaluate", "m", "new.csv", "--report", "r.html", "--json")["score"]
    page = show()
    assert f"{score['model']['accuracy']:.1%}" in page.inner_text("#verdict")
    assert "Emperor" in page.inner_text("#notes")
    command("evaluate", "m", "old.csv", "--report", "r.html")
    verdict = show().inner_text("#verdict")
    assert "flatters" in verdict
    assert "100%" not in verdict


def test_a_report_never_replaces_the_data_or_the_model(command):
    Path("t.csv").write_bytes(PENGUINS.read_bytes())
    start = "fit", "t.csv", "--target", "species", "-o", "m", "--report"
    assert "own input" in command(*start, "t.csv", fails=True)
    assert "the model" in command(*start, "./m", fails=True)
    assert "folder" in command(*start, "absent/r.html", fails=True)
    assert not Path("m").exists()


def test_a_group_counts_as_one_piece_of_evidence(command, show):
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 40)
    x, y = (
        random.random(30)[groups] + random.random(1200) / 1e4,
        random.choice(["a", "b"], 30)[groups],
    )
    pd.DataFrame({"x": x, "g": groups, "y": y}).to_csv("t.csv", index=False)
    command(
        "fit", "t.csv", "--target", "y", "--group", "g", "--method", "forest", "--report", "r.html"
    )
    low, high = re.search(r"likely ([\d.]+)% to ([\d.]+)%", show().inner_text("#verdict")).groups()
    assert float(high) - float(low) > 25
