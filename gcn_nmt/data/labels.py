"""Label vocabularies: the ids of arc labels and tags."""

from collections.abc import Iterable

UNKNOWN_LABEL = 0
"""The id of any label that the training data does not contain."""
NO_ROLE = UNKNOWN_LABEL  # no training target is an unknown role, so this id is free
IGNORE_INDEX = -1
"""The id of a target that is not annotated. The loss ignores it."""


class LabelVocabulary:
    """Assigns ids from 1 to labels, in the order in which they are added."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._ids: dict[str, int] = {}
        self.add(names)

    def add(self, names: Iterable[str]) -> None:
        """Assign an id to each of `names` that has none."""
        for name in names:
            self._ids.setdefault(name, len(self._ids) + 1)

    @property
    def names(self) -> list[str]:
        """The known labels: `names[label_id - 1]` has the id `label_id`."""
        return list(self._ids)

    def __getitem__(self, name: str) -> int:
        return self._ids.get(name, UNKNOWN_LABEL)

    def __len__(self) -> int:
        """Return the number of ids, `UNKNOWN_LABEL` included."""
        return len(self._ids) + 1
