"""Blocks of sentences and tables as plain text for a terminal, or as HTML for a notebook."""

import html
import textwrap
from collections.abc import Iterable, Iterator

from trialwise.errors import plain
from trialwise.text import Table, Unbroken
from trialwise.words.screen import Block

WIDTH = 110


def as_text(blocks: Iterable[Block]) -> str:
    """Return the blocks with a blank line between them, and their sentences wrapped."""
    texts = []
    for block in _filled(blocks):
        texts.append(str(block) if isinstance(block, Table) else "\n".join(map(_wrapped, block)))
    return "\n\n".join(texts)


def as_html(blocks: Iterable[Block]) -> str:
    """Return the blocks as HTML with no style or script of its own, so that a notebook's theme applies."""
    parts = []
    for block in _filled(blocks):
        if isinstance(block, Table):
            parts.append(_html_table(block))
        else:
            parts.append(f"<p>{'<br>'.join(map(_escaped, block))}</p>")
    # These classes keep a notebook from taking the text between two dollar signs for mathematics.
    return '<div class="tex2jax_ignore mathjax_ignore">\n' + "\n".join(parts) + "\n</div>"


def _filled(blocks: Iterable[Block]) -> Iterator[Table | list[str]]:
    for block in blocks:
        if isinstance(block, Table):
            yield block
        elif block and any(block):
            yield [line for line in block if line]


def _wrapped(line: str) -> str:
    if isinstance(line, Unbroken):
        return plain(line)
    return textwrap.fill(plain(line), WIDTH, break_long_words=False, break_on_hyphens=False)


def _escaped(text: object) -> str:
    return html.escape(plain(text))


def _html_table(table: Table) -> str:
    head = "".join(f"<th>{_escaped(heading)}</th>" for heading in table.head)
    rows = []
    for name, *cells in table.rows:
        values = "".join(f"<td>{_escaped(cell)}</td>" for cell in cells)
        rows.append(f"<tr><th>{_escaped(name)}</th>{values}</tr>")
    return (
        f"<table><caption>{_escaped(table.caption)}</caption><thead><tr>{head}</tr></thead>"
        f"<tbody>{''.join(rows)}</tbody></table>"
    )
