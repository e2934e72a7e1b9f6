"""One LaTeX file for pdflatex, with its figures in TikZ."""

from collections.abc import Sequence

from ensembla.worked.document.layout import WIDEST_CELL, column_widths, split_wide
from ensembla.worked.document.model import (
    Blank,
    Block,
    Document,
    Figure,
    Formula,
    Heading,
    Math,
    Numeral,
    Paragraph,
    Piece,
    Styled,
    Table,
    Text,
)
from ensembla.worked.formats.tex_text import escape, math
from ensembla.worked.pictures.tikz import colour_definitions, to_tikz

_PAGE_WIDTH = 98
# A longer table may break across pages.
_UNBROKEN_ROWS = 16
_PREAMBLE = r"""\documentclass[11pt,a4paper]{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern,amsmath,array,booktabs,longtable,parskip,tikz}
\usepackage[margin=22mm]{geometry}
\setcounter{secnumdepth}{0}
\setlength{\LTpre}{4pt}
\setlength{\LTpost}{4pt}
\setcounter{LTchunksize}{500}
\raggedbottom
\renewcommand{\arraystretch}{1.12}
\newcommand{\blank}[1]{\rule{0pt}{3.2ex}\textcolor{gray}{\rule[-0.4ex]{#1}{0.4pt}}}
\newcommand{\mistake}[1]{\textcolor{red!70!black}{#1\,$\times$}}
\newcommand{\beside}[1]{\textcolor{black!65}{#1}}
\newenvironment{formula}{\par\leftskip=2em}{\par}"""


def render(document: Document) -> str:
    parts = [
        f"{_PREAMBLE}\n{colour_definitions()}",
        r"\begin{document}\raggedright",
        rf"{{\LARGE\bfseries {escape(document.title)}\par}}",
        *(
            r"\nopagebreak" * _introduces(before, block) + _block(block)
            for before, block in zip([None, *document.blocks], document.blocks, strict=False)
        ),
        r"\end{document}",
    ]
    return "\n\n".join(parts) + "\n"


def _introduces(before: Block | None, block: Block) -> bool:
    if isinstance(block, Table):
        return isinstance(before, Paragraph | Formula)
    return isinstance(before, Paragraph) and isinstance(block, Formula)


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return rf"\{'sub' * level}section{{{escape(text)}}}"
        case Table():
            return "\n\n".join(map(_table, split_wide(block, _PAGE_WIDTH)))
        case Figure(drawings, caption):
            pictures = "\\hspace{8pt}\n".join(map(to_tikz, drawings))
            return _centred(f"{pictures}\\par\\smallskip\n{escape(caption)}")
        case Formula(text):
            return rf"\begin{{formula}}{_inline(text)}\end{{formula}}"
    return _inline(block.text)


def _centred(content: str) -> str:
    return (
        f"\\smallskip\\begin{{minipage}}{{\\linewidth}}\\centering\\small\n{content}\n"
        "\\end{minipage}\\medskip"
    )


def _table(table: Table) -> str:
    wrapped = rf">{{\raggedright\arraybackslash}}p{{{WIDEST_CELL / 2}em}}"
    columns = "".join(wrapped if width == WIDEST_CELL else "l" for width in column_widths(table))
    rows = [_row(row) for row in table.rows]
    if table.has_total:
        rows.insert(-1, r"\midrule")
    head = f"{{{columns}}}\n\\toprule\n{_row(table.header)}\n\\midrule"
    body = "\n".join([*rows, r"\bottomrule"])
    if len(rows) <= _UNBROKEN_ROWS:
        return _centred(f"\\begin{{tabular}}{head}\n{body}\n\\end{{tabular}}")
    # A header repeated with \endhead would line up with the columns only after a second run.
    return f"{{\\small\\begin{{longtable}}{head}\n{body}\n\\end{{longtable}}}}"


def _row(row: Sequence[Text]) -> str:
    return " & ".join(map(_inline, row)) + r" \\"


def _inline(text: Text) -> str:
    return "".join(map(_piece, text))


def _piece(piece: Piece) -> str:
    match piece:
        case Math(source):
            return f"${math(source)}$"
        case Numeral():
            return _numeral(piece)
        case Styled(style, content):
            return rf"\{'mistake' if style == 'mistake' else 'textbf'}{{{_inline(content)}}}"
        case Blank(width):
            return rf"\blank{{{width / 2}em}}"
    return escape(str(piece))


def _numeral(numeral: Numeral) -> str:
    fraction, decimal = escape(numeral.fraction), escape(numeral.decimal)
    if numeral.pad:
        fraction = rf"\makebox[{numeral.pad / 2}em][r]{{{fraction}}}"
    if not (fraction and decimal):
        return fraction or decimal
    beside = f"${math(numeral.relation)}$~{decimal}"
    if numeral.pad and numeral.fraction:
        beside = rf"\beside{{{beside}}}"
    return f"{fraction}~{beside}"
