"""Write api.md from the docstrings: make api"""

import inspect
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

PAGE = Path(__file__).with_name("api.md")
MODULES = ["ensembla", "ensembla.diagnostics", "ensembla.theory", "ensembla.distributed"]
# Simple ones first, since later ones refer back to them.
FAMILIES = ["Decision", "Random", "Extra", "Bagging", "Voting", "Stacking", "Ada", "Grad", "Auto"]
# scikit-learn's plumbing, and what only an ensemble calls.
UNLISTED = re.compile(r"_|[gs]et_params|get_metadata_routing|set_\w+_request|as_member")
# Text of fewer characters is repeated.
WORTH_A_LINK = 100
INTRODUCTION = """# API reference

<!-- Made from the docstrings by `make api`. -->

Every estimator also has scikit-learn's `score`, `get_params` and `set_params` and, once fitted,
`n_features_in_`, `feature_names_in_` (after a fit on named columns) and, for classes, `classes_`.
`X` is an array, a sparse matrix or a pandas, Polars or Arrow frame, and `y` its targets;
`sample_weight` and `groups` have one value per row. `model` is a fitted estimator, `path` names a
file, and `ax` is Matplotlib's axes to draw on, or None for new ones."""


class Entry(NamedTuple):
    """A parameter, attribute or method, or several that are explained together."""

    names: tuple[str, ...]
    text: str


def public_names() -> Iterator[tuple[str, list[tuple[str, Any]]]]:
    """Yield each module's name and what it offers, in the order of the page."""

    def rank(name: str) -> int:
        return [*map(name.startswith, FAMILIES), True].index(True)

    for module in map(import_module, MODULES):
        names = sorted(module.__all__, key=rank)
        yield module.__name__, [(name, getattr(module, name)) for name in names]


def read_docstring(thing: Any) -> tuple[str, dict[str, list[Entry]]]:
    """Split a docstring in NumPy's style into its prose and its sections."""
    prose, *rest = re.split(r"\n(\w+)\n-{4,}\n", inspect.getdoc(thing) or "")
    sections = {}
    for title, body in zip(rest[::2], rest[1::2], strict=True):
        sections[title] = []
        for item in re.split(r"\n(?=\S)", body.strip()):
            head, _, text = item.partition("\n")
            names, _, kind = head.partition(" : ")
            # After an attribute's name there may be a sentence in place of a type.
            is_type = title == "Parameters" or re.match(r" +[A-Z`]", text)
            is_type = is_type and not kind.endswith(".")
            kind = f"*{kind}*." if is_type else kind[:1].upper() + kind[1:]
            entry = Entry(tuple(names.split(", ")), one_line(f"{kind} {text}"))
            sections[title].append(entry)
    return prose.strip(), sections


def one_line(text: str) -> str:
    return " ".join(text.split())


def arguments(function: Callable[..., Any]) -> str:
    signature = inspect.signature(function)
    bare = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    return str(inspect.Signature(bare))


def members(cls: type) -> tuple[list[Entry], list[Entry]]:
    """Return a class's properties and its methods, bar those that come from another library."""
    properties, methods = [], []
    for name in dir(cls):
        owner = next(base for base in cls.__mro__ if name in vars(base))
        if UNLISTED.match(name) or not owner.__module__.startswith("ensembla"):
            continue
        member = getattr(cls, name)
        if isinstance(member, property | cached_property):
            properties.append(Entry((name,), one_line(inspect.getdoc(member) or "")))
        elif inspect.isfunction(member):
            prose, sections = read_docstring(member)
            details = [f"{code(e.names)}: {e.text}" for e in sections.get("Parameters", [])]
            methods.append(
                Entry((name + arguments(member),), one_line(" ".join([prose, *details])))
            )
    return properties, methods


def code(names: tuple[str, ...] | list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


class Page:
    """Paragraphs of Markdown, and the heading under which each entry first stood."""

    def __init__(self) -> None:
        self.paragraphs = [INTRODUCTION]
        self.homes: dict[Entry | type, str] = {}

    def add(self, name: str, thing: Any) -> None:
        prose, sections = read_docstring(thing)
        self.paragraphs += [f"### {name}", f"`{name}{arguments(thing)}`"]
        self.paragraphs.append(re.sub(r"(?s)(>>> .*)", r"```pycon\n\1\n```", prose))
        taken = set(inspect.signature(thing).parameters)
        parameters = [entry for entry in sections.get("Parameters", []) if taken & {*entry.names}]
        self._list(name, "Parameters", parameters)
        result = inspect.signature(thing).return_annotation
        if inspect.isclass(thing):
            self._members(name, thing, sections)
        elif getattr(result, "__module__", "").startswith("ensembla"):
            self._result(name, result)

    def _result(self, name: str, cls: Any) -> None:
        if self.homes.setdefault(cls, name) != name:
            self.paragraphs.append(f"Returns `{cls.__name__}`, as {link(self.homes[cls])} does.")
            return
        prose, sections = read_docstring(cls)
        self.paragraphs.append(f"Returns `{cls.__name__}`: {prose}")
        self._members(name, cls, sections)

    def _members(self, name: str, cls: type, sections: dict[str, list[Entry]]) -> None:
        properties, methods = members(cls)
        attributes = sections.get("Attributes", [])
        named = {each for entry in attributes for each in entry.names}
        attributes += [entry for entry in properties if entry.names[0] not in named]
        self._list(name, "Attributes", attributes)
        self._list(name, "Methods", methods)

    def _list(self, name: str, title: str, entries: list[Entry]) -> None:
        def home(entry: Entry) -> str:
            return self.homes.setdefault(entry, name)

        references = []
        for earlier, group in groupby(sorted(entries, key=home), home):
            shared = list(group)
            if earlier != name and sum(len(entry.text) for entry in shared) > WORTH_A_LINK:
                names = [each.partition("(")[0] for entry in shared for each in entry.names]
                references.append(f"- As in {link(earlier)}: {code(names)}.")
                entries = [entry for entry in entries if entry not in shared]
        lines = [f"- {code(entry.names)}: {entry.text}" for entry in entries] + references
        if lines:
            self.paragraphs += [f"**{title}**", "\n".join(lines)]


def link(name: str) -> str:
    return f"[{name}](#{name.lower()})"


def reference() -> str:
    page, modules = Page(), list(public_names())
    contents = [f"- `{module}`: {', '.join(link(n) for n, _ in own)}" for module, own in modules]
    page.paragraphs.append("\n".join(contents))
    for module, offered in modules:
        page.paragraphs.append(f"## {module}")
        for name, thing in offered:
            page.add(name, thing)
    return "\n\n".join(page.paragraphs) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
