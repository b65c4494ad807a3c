"""The README's examples run with an epoch cap, and the manual's links resolve."""

import re
from pathlib import Path

from preprocess.synthetic import generate_sentence_pairs

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
SHELL_BLOCK = re.compile(r"```sh\n(.*?)```", re.DOTALL)
RELATIVE_LINK = re.compile(r"\]\(([\w./-]*)#?([\w-]*)\)")


def list_heading_anchors(path):
    """Return the anchor that GitHub generates for each heading of a Markdown file."""
    text = re.sub(r"[^\w\s#-]", "", path.read_text(encoding="utf-8").lower())
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return [heading.replace(" ", "-") for heading in headings]


def test_readme_examples_run(run, tmp_path):
    sources, targets = zip(*generate_sentence_pairs(8, seed=1), strict=True)
    for split in ("train", "val", "test"):
        (tmp_path / f"{split}.en").write_text("\n".join(sources), encoding="utf-8")
        (tmp_path / f"{split}.de").write_text("\n".join(targets), encoding="utf-8")
    (tmp_path / "fairseq_plugins").symlink_to(ROOT / "fairseq_plugins")
    blocks = SHELL_BLOCK.findall(README.read_text(encoding="utf-8"))
    script = "".join(block for block in blocks if not block.startswith(("make", "pip")))
    script = script.replace("--arch gcn_birnn", "--arch gcn_birnn --max-epoch 2")
    stdout = run("bash", "-e", "-o", "pipefail", "-c", script, cwd=tmp_path).stdout
    assert "Generate test with beam=5: BLEU" in stdout
    assert "Frame=give" in stdout


def test_links_resolve_to_files_and_headings():
    for page in (README, *ROOT.glob("docs/*.md")):
        for file_name, anchor in RELATIVE_LINK.findall(page.read_text(encoding="utf-8")):
            target = page.parent / (file_name or page.name)
            assert target.is_file(), (page, file_name)
            if anchor:
                assert anchor in list_heading_anchors(target), (page, anchor)
