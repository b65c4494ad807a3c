"""The addresses, hashes and splits of WMT16 English-German and Multi30k."""

from pathlib import Path

from gcn_nmt.errors import InputError
from preprocess.downloads import Download, fetch_all

_SUFFIXES = (".en", ".de")
WMT16_DOWNLOADS = {
    "europarl": Download(
        "https://www.statmt.org/wmt13/training-parallel-europarl-v7.tgz",
        "0224c7c710c8a063dfd893b0cc0830202d61f4c75c17eb8e31836103d27d96e7",
        {"training/europarl-v7.de-en": _SUFFIXES},
    ),
    "commoncrawl": Download(
        "https://www.statmt.org/wmt13/training-parallel-commoncrawl.tgz",
        "c7a74e2ea01ac6c920123108627e35278d4ccb5701e15428ffa34de86fa3a9e5",
        {"commoncrawl.de-en": _SUFFIXES},
    ),
    "news-commentary": Download(
        "https://data.statmt.org/wmt16/translation-task/training-parallel-nc-v11.tgz",
        "cfe8ab047e05043476e498ee765c98e939c7b7d6d294e856344c84476b619d6a",
        {"training-parallel-nc-v11/news-commentary-v11.de-en": _SUFFIXES},
    ),
    "dev": Download(
        "https://data.statmt.org/wmt19/translation-task/dev.tgz",
        "7a7deccf82ebb05ba508dba5eb21356492224e8f630ec4f992132b029b4b25e7",
        {f"dev/newstest{year}-ende": ("-src.en.sgm", "-ref.de.sgm") for year in (2015, 2016)},
    ),
}
WMT16_SUBSETS = ("europarl", "commoncrawl", "news-commentary")
WMT16_MAX_WORDS = 50
"""The papers drop training pairs that have more words."""

MULTI30K_URL = (
    "https://raw.githubusercontent.com/multi30k/dataset/"
    "a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw"
)
_MULTI30K_PREFIXES = {"train": "train", "valid": "val", "test": "test_2016_flickr"}
MULTI30K_SHA256 = {
    "test_2016_flickr.cs": "200a4a74cc9560f051924abb9803be008d1908d77f747e9141aeb86dfd2797f1",
    "test_2016_flickr.de": "9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8",
    "test_2016_flickr.en": "611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9",
    "train.cs": "a65adb8b32e3bc664f21ecba7a6e7f6950fd1f405e135f7c312faabdb6255077",
    "train.de": "726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6",
    "train.en": "d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f",
    "val.cs": "b63226e05c4bd5dd6a42897d74b86a1b9d2c31498252c572b1ea7f7996927fcc",
    "val.de": "f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a",
    "val.en": "14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28",
}


def fetch_wmt16(
    subset: str | None, download_directory: Path, cache_directory: Path, show_progress: bool
) -> dict[str, list[Path]]:
    """Return the prefixes of each split. The dev and test sets are newstest2015 and newstest2016.

    Args:
        subset: The one of `WMT16_SUBSETS` to train on, or None for all.
        download_directory: Where the archives are stored.
        cache_directory: Where they are unpacked.
        show_progress: Whether a progress bar is shown for each download.
    """
    subsets = [subset] if subset else WMT16_SUBSETS
    downloads = [WMT16_DOWNLOADS[name] for name in (*subsets, "dev")]
    archives = fetch_all(downloads, download_directory, show_progress)
    prefixes = []
    for download, archive in zip(downloads, archives, strict=True):
        prefixes += download.unpack(archive, cache_directory)
    *training_prefixes, dev_prefix, test_prefix = prefixes
    return {"train": training_prefixes, "valid": [dev_prefix], "test": [test_prefix]}


def fetch_multi30k(
    target_lang: str, download_directory: Path, show_progress: bool
) -> dict[str, list[Path]]:
    """Return the prefixes of each split of English to `target_lang`, in `download_directory`."""
    names = []
    for prefix in _MULTI30K_PREFIXES.values():
        names += [f"{prefix}.en", f"{prefix}.{target_lang}"]
    downloads = [Download(f"{MULTI30K_URL}/{name}.gz", MULTI30K_SHA256[name]) for name in names]
    fetch_all(downloads, download_directory, show_progress)
    for name in names:
        uncompressed_path = download_directory / name
        if uncompressed_path.exists():  # it would be read instead of the verified file
            raise InputError(f"{uncompressed_path} is not one of the downloads; move it")
    return {split: [download_directory / prefix] for split, prefix in _MULTI30K_PREFIXES.items()}
