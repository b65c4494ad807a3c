"""The example of docs/layers.md, as it is written."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "layers.md"


def test_layers_example_fits_its_targets(capsys):
    [code] = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    exec(code, {})
    assert capsys.readouterr().out == "[0, 1, 0, 1]\n"
