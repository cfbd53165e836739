"""Getting a source's weights onto the disk, once for all Arena homes and processes."""

import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, cached_assets_path, get_hf_file_metadata, hf_hub_download, hf_hub_url
from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError
from huggingface_hub.utils import WeakFileLock, tqdm  # type: ignore[attr-defined]

from arena.errors import ArenaError
from arena.providers.embedded.convert import CHECKPOINT_FILES, convert_checkpoint
from arena.providers.embedded.progress import State
from arena.providers.embedded.sources import ModelSource, shards_of

OnLoadProgress = Callable[[State, int, int], None]

PREFERRED_QUANTS = ("Q4_K_M", "Q8_0")


def fetch(source: ModelSource, report: OnLoadProgress) -> Path:
    """The GGUF file to load. A model's folder appears by one rename, so one that exists is complete."""
    if source.kind == "file":
        return Path(source.location)
    cache = cached_assets_path("arena", "models", source.location)
    folder = cache / source.fingerprint
    if not folder.exists():
        report("downloading", 0, 0)
        with WeakFileLock(cache / f"{source.fingerprint}.lock"):
            if not folder.exists():
                _build(source, folder, report)
    return min(folder.glob("*.[gG][gG][uU][fF]"))


def choose_files(source: ModelSource, listing: Sequence[str]) -> list[str]:
    """The parts of the one GGUF model in a repository that the source asks for."""
    models = sorted(
        name
        for name in listing
        if name.lower().endswith(".gguf") and "mmproj" not in name.lower() and shards_of(name)[0] == name
    )
    if not models:
        raise ArenaError(f"{source.location} holds no GGUF model. Look for a repository that ends in -GGUF.")
    for wanted in (source.selector,) if source.selector else PREFERRED_QUANTS:
        whole_word = re.compile(rf"(?:^|[-_./]){re.escape(wanted)}(?:$|[-./])", re.IGNORECASE)
        if matches := [name for name in models if whole_word.search(name)]:
            return shards_of(min(matches, key=len))
    if not source.selector and len(models) == 1:
        return shards_of(models[0])
    missing = source.selector or " or ".join(PREFERRED_QUANTS)
    raise ArenaError(f"{source.location} has no {missing}. Name one of its files: {', '.join(models[:30])}.")


def _build(source: ModelSource, folder: Path, report: OnLoadProgress) -> None:
    scratch = folder.with_suffix(".partial")
    shutil.rmtree(scratch, ignore_errors=True)  # what a killed process left
    downloads, model = scratch / "downloads", scratch / "model"
    model.mkdir(parents=True)
    try:
        if source.kind == "smollm":
            size = _download(source.location, CHECKPOINT_FILES, downloads, report)
            report("converting", size, size)
            convert_checkpoint(downloads, model / f"{source.id}-q8_0.gguf")
        else:
            files = choose_files(source, HfApi().list_repo_files(source.location))
            _download(source.location, files, downloads, report)
            for name in files:
                (downloads / name).rename(model / Path(name).name)
        model.rename(folder)
    except (GatedRepoError, RepositoryNotFoundError) as error:
        raise ArenaError(
            f"Hugging Face has no public repository {source.location}. "
            "Check the name; a private or gated one needs HF_TOKEN."
        ) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _download(repo: str, files: Sequence[str], folder: Path, report: OnLoadProgress) -> int:
    sizes = [get_hf_file_metadata(hf_hub_url(repo, name)).size or 0 for name in files]
    total = sum(sizes)
    for count, name in enumerate(files):
        before = sum(sizes[:count])
        report("downloading", before, total)
        counter = _byte_counter(report, before, sizes[count], total)
        hf_hub_download(repo, name, local_dir=folder, tqdm_class=counter)
    report("downloading", total, total)
    return total


def _byte_counter(report: OnLoadProgress, before: int, size: int, total: int) -> type[tqdm]:
    """The Hub's client tells its progress only to a progress bar, so this is one that draws nothing.

    It counts bytes received and bytes written apart, and either may be ahead.
    """

    class ByteCounter(tqdm):
        received = written = 0

        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            self.written += int(n or 0)
            self.update_transfer(0)

        def update_transfer(self, n: int) -> None:
            self.received += n
            report("downloading", before + min(size, max(self.received, self.written)), total)

        def set_transfer_postfix_str(self, *args: Any, **options: Any) -> None:
            """The client calls this on any bar that has `update_transfer`."""

    return ByteCounter
