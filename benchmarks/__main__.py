"""Run benchmark suites and print their results as Markdown."""

import argparse
import os
from importlib import import_module
from pathlib import Path

# Each is a module of this package with a `run(options)`.
SUITES = [
    "forest",
    "extra_trees",
    "width",
    "scaling",
    "boosting",
    "combining",
    "auto",
    "auto_honesty",
    "auto_million",
    "diagnostics",
    "distributed",
    "model_files",
    "startup",
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help=f"any of {', '.join(SUITES)}")
    parser.add_argument(
        "--data", type=Path, help="a folder of Parquet files with a `target` column"
    )
    parser.add_argument("--tables", type=lambda text: text.split(","), help="only these, by name")
    parser.add_argument("--max-rows", type=int, default=100_000, help="sample larger real tables")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--autogluon", metavar="PYTHON", help="an interpreter that has AutoGluon")
    parser.add_argument("--peers", type=Path, help="a JSON file that keeps the auto suite's peers")
    parser.add_argument("--no-catboost", action="store_true", help="leave it out of the auto suite")
    options = parser.parse_args()
    # Set before any library starts its threads.
    os.environ["OMP_NUM_THREADS"] = str(options.threads)

    from benchmarks.measure import describe_machine

    print(describe_machine(options.threads))
    for suite in options.suites:
        import_module(f"benchmarks.{suite}").run(options)


if __name__ == "__main__":
    main()
