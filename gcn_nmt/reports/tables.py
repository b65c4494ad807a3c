"""Tables as text, Markdown, CSV or LaTeX. The first column is aligned left, the others right."""

import csv
import io
import re
from collections.abc import Sequence

type Table = Sequence[Sequence[str]]
"""The cells of the header row, and of each further row."""

_COLUMN_GAP = 2
_FORMULA = re.compile(r"\s*[=+@-]|[\t\r]")
_LATEX_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "#$%&_{}"},
        # At the start of a row, these would be arguments of the previous line break or rule.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)
_LATEX_LIGATURE = re.compile(r"([-',])(?=\1)")


def format_text_table(table: Table, min_width: int = 0) -> str:
    """Align the cells with spaces. Columns after the first are at least `min_width` wide."""
    name_width, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    widths = [max(width + _COLUMN_GAP, min_width) for width in widths]
    lines = []
    for name, *cells in table:
        line = name.ljust(name_width) + "".join(map(str.rjust, cells, widths))
        lines.append(line.rstrip())
    return "\n".join(lines)


def format_markdown_table(table: Table) -> str:
    """Return a pipe table whose cells are escaped."""
    header, *rows = (list(map(escape_markdown, row)) for row in table)
    alignments = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, alignments, *rows))


def escape_markdown(text: str) -> str:
    """Escape the characters that Markdown or HTML would interpret."""
    return re.sub(r"[\\|<>&*_`\[\]~]", r"\\\g<0>", text)


def format_csv_table(table: Sequence[Sequence[str | float | None]]) -> str:
    """Return CSV in which a text that a spreadsheet would evaluate starts with an apostrophe."""
    lines = []
    for row in table:
        buffer = io.StringIO()
        csv.writer(buffer).writerow(map(_escape_formula, row))
        lines.append(buffer.getvalue().removesuffix("\r\n"))
    return "\n".join(lines)


def _escape_formula(cell: str | float | None) -> str | float | None:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def format_latex_table(blocks: Sequence[Table], caption: str, environment: str = "table") -> str:
    """Return a booktabs table.

    Args:
        blocks: Tables with equally many columns, which are stacked. Their cells are LaTeX.
        caption: The caption, in LaTeX.
        environment: `table`, or `table*` to span two columns.
    """
    lines = [
        rf"\begin{{{environment}}}[t]",
        r"\centering\small",
        rf"\begin{{tabular}}{{l{'r' * (len(blocks[0][0]) - 1)}}}",
    ]
    for block_index, block in enumerate(blocks):
        header, *rows = (" & ".join(cells) + r" \\" for cells in block)
        lines += [r"\midrule" if block_index else r"\toprule", header, r"\midrule", *rows]
    lines += [r"\bottomrule", r"\end{tabular}", rf"\caption{{{caption}}}"]
    return "\n".join([*lines, rf"\end{{{environment}}}"])


def escape_latex(text: str) -> str:
    """Return LaTeX that prints `text` on one line."""
    escaped_text = " ".join(text.split()).translate(_LATEX_ESCAPES)
    return _LATEX_LIGATURE.sub(r"\g<0>{}", escaped_text)
