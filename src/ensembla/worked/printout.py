"""A document with its exact results, in any of the five formats."""

import os
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from ensembla.runtime.atomic import atomic_write
from ensembla.worked.document.layout import lay_out
from ensembla.worked.document.model import Block, Document
from ensembla.worked.document.numbers import MOST_DIGITS
from ensembla.worked.formats import SUFFIXES, Format, html, json, latex, markdown, text

_PRINTERS: dict[str, Callable[[Document], str]] = {
    Format.TEXT: text.render,
    Format.MARKDOWN: markdown.render,
    Format.LATEX: latex.render,
    Format.HTML: html.render,
}


class Printout:
    """Prints as text, and displays as HTML in a notebook.

    `results` has the keys of the JSON format, with a `Fraction` wherever that has one as text.
    """

    def __init__(
        self,
        title: str,
        results: dict[str, Any],
        blocks: Callable[[], Iterable[Block]],
        digits: int,
        worksheet: bool = False,
    ) -> None:
        if type(digits) is not int or not 1 <= digits <= MOST_DIGITS:
            raise ValueError(f"digits must be a whole number from 1 to {MOST_DIGITS}; got {digits}")
        self.title, self.results = title, results
        self._blocks, self._digits, self._worksheet = blocks, digits, worksheet

    def render(self, format: str = "text") -> str:
        """The document as "text", "markdown", "latex", "html" or "json"."""
        if format == Format.JSON:
            return json.render(self.results)
        if format not in _PRINTERS:
            raise ValueError(f"format must be one of {', '.join(Format)}; got {format!r}")
        return _PRINTERS[format](self._document)

    def save(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Write a file, by default in the format that its suffix names."""
        suffix = Path(path).suffix.lower()
        if format is None and suffix not in SUFFIXES:
            known = ", ".join(filter(None, SUFFIXES))
            hint = "; for a PDF, write .tex and run pdflatex" * (suffix == ".pdf")
            raise ValueError(f"{os.fspath(path)}: name a format, or end the name in {known}{hint}")
        content = self.render(format or SUFFIXES[suffix]).encode()
        with atomic_write(path) as file:
            file.write(content)

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return html.fragment(self._document)

    @cached_property
    def _document(self) -> Document:
        return lay_out(Document(self.title, list(self._blocks())), self._digits, self._worksheet)
