"""Any text as LaTeX that pdflatex prints literally."""

import re
import unicodedata

_MATH_SYMBOLS = {
    "−": "-", "≤": r"\le", "≥": r"\ge", "≈": r"\approx", "≠": r"\ne", "∞": r"\infty",
    "×": r"\times", "·": r"\cdot", "→": r"\to", "Σ": r"\Sigma", "Π": r"\Pi", "Δ": r"\Delta",
    "Ω": r"\Omega", "√": r"\surd", "…": r"\ldots", "½": r"\tfrac12", "ε": r"\varepsilon",
    "λ": r"\lambda", "ς": r"\varsigma", "ο": "o",
}  # fmt: skip
_TEXT_SYMBOLS = {
    **{letter: f"\\{letter}" for letter in "#$%&_{}"},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}", '"': r"\textquotedbl{}",
    # Braces keep these from joining into ligatures, or from being read as arguments of \\.
    **{letter: f"{{{letter}}}" for letter in "[]*<>"},
}  # fmt: skip
# The Latin letters that T1 fonts lack.
_MISSING = "ĦħĸĿŀŉŦŧſ"
# What pdflatex can print beyond the first two Latin blocks.
_FURTHER = "ȘșȚțẞ–—‘’‚“”„‹›†‡•‰€№℃™"


def escape(text: str) -> str:
    escaped = "".join(map(_letter, unicodedata.normalize("NFC", text)))
    return re.sub(r"([-,'])(?=\1)", r"\1{}", escaped)  # Doubled, these are ligatures.


def math(source: str) -> str:
    """The source of a `Math` piece, in math mode."""
    source = re.sub(r"[A-Za-z]{2,}", r"\\operatorname{\g<0>}", source)
    source = re.sub(r"√\(((?:[^()]|\([^()]*\))*)\)", r"\\sqrt{\1}", source)
    return "".join(f"{symbol} " if (symbol := _symbol(letter)) else letter for letter in source)


def _symbol(letter: str) -> str | None:
    if letter not in _MATH_SYMBOLS and "α" <= letter <= "ω":
        return "\\" + unicodedata.name(letter).split()[-1].lower()
    return _MATH_SYMBOLS.get(letter)


def _letter(letter: str) -> str:
    if letter in _TEXT_SYMBOLS:
        return _TEXT_SYMBOLS[letter]
    if symbol := _symbol(letter):
        return f"${symbol}$"
    if "₀" <= letter <= "₉":
        return rf"\textsubscript{{{unicodedata.digit(letter)}}}"
    if (letter <= "ſ" and letter not in _MISSING) or letter in _FURTHER:
        return letter
    return f"{{[U+{ord(letter):04X}]}}"
