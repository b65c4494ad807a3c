"""CoNLL-U Plus, whose comment `# global.columns = ...` names the columns and their order.

The specification is at https://universaldependencies.org/ext-format.html.
"""

from collections.abc import Sequence

from gcn_nmt.errors import InputError

COLUMNS_KEY = "global.columns"

_STANDARD_COLUMNS = "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC".split()
_ALIASES = {"UP:PREDS": "UP:PRED", "UP:DEPARGS": "UP:ARGHEADS", "UP:SPANARGS": "UP:ARGSPANS"}
"""Column names in the documentation and in earlier tools of Universal Propositions 2.0."""
_PROPOSITION_COLUMNS = ("UP:PRED", "UP:ARGHEADS", "UP:ARGSPANS")
_EMPTY_FIELD = "_"


class ColumnLayout:
    """Converts the rows of a CoNLL-U Plus file to rows with the ten standard columns first.

    `UP:PRED` and `UP:ARGHEADS` of Universal Propositions follow those ten, and `UP:ARGSPANS` is
    not read. Any other column becomes an item `NAME=value` of MISC.
    """

    def __init__(self, column_names: Sequence[str]) -> None:
        names = [_ALIASES.get(name, name) for name in column_names]
        if "FORM" not in names:
            raise InputError(
                f"{COLUMNS_KEY} lacks FORM, so the file has no words; merge it with its treebank "
                "(for Universal Propositions 2.0, with merge_ud_up.py)"
            )
        self._column_count = len(names)
        self._indices = {name: index for index, name in enumerate(names)}
        known_names = {*_STANDARD_COLUMNS, *_PROPOSITION_COLUMNS}
        self._other_names = [name for name in names if name not in known_names]
        self.has_predicates = "UP:PRED" in names
        if self.has_predicates and "UP:ARGHEADS" not in names:
            raise InputError(
                f"{COLUMNS_KEY} has UP:PRED but no UP:ARGHEADS; expected the head of each argument"
            )

    def is_row(self, line: str) -> bool:
        """Return whether `line`, which starts with `#`, is the row of the word `#`."""
        return self._indices.get("ID") != 0 and line.count("\t") + 1 == self._column_count > 1

    def reorder_cells(self, cells: Sequence[str], default_id: str) -> list[str]:
        """Return `cells` in the standard order, with `default_id` if there is no ID column."""
        if len(cells) != self._column_count:
            raise InputError(
                f"the line has {len(cells)} tab-separated columns; "
                f"expected the {self._column_count} that {COLUMNS_KEY} names"
            )
        row = [self._get_cell(cells, name) for name in _STANDARD_COLUMNS]
        if "ID" not in self._indices:
            row[0] = default_id
        misc_items = [] if row[-1] == _EMPTY_FIELD else [row[-1]]
        for name in self._other_names:
            value = self._get_cell(cells, name)
            if value != _EMPTY_FIELD:
                misc_items.append(f"{name}={value.replace('|', '%7C')}")
        row[-1] = "|".join(misc_items) or _EMPTY_FIELD
        if self.has_predicates:
            row.append(self._get_cell(cells, "UP:PRED"))
            row.append(self._get_cell(cells, "UP:ARGHEADS"))
        return row

    def _get_cell(self, cells: Sequence[str], name: str) -> str:
        index = self._indices.get(name)
        return _EMPTY_FIELD if index is None else cells[index]
