"""Where a model's weights come from, read from what a person typed."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Literal

from arena.errors import InvalidInputError
from arena.settings import Tier

MAX_SOURCES = 16
MAX_SOURCE_LENGTH = 4096

_SHARD = re.compile(r"-(\d{5})-of-(\d{5})(\.gguf)$", re.IGNORECASE)
_HUB_ADDRESS = re.compile(r"^(?:https?://)?(?:huggingface\.co|hf\.co)/", re.IGNORECASE)
_HUB_SOURCE = re.compile(
    r"(?P<repo>\w[\w.-]*/\w[\w.-]*)"
    r"(?::(?P<quant>[\w.-]+)|/(?:(?:blob|resolve)/main/)?(?P<file>[^?\\]+\.gguf)(?:\?.*)?|/?)",
    re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True)
class ModelSource:
    """`location` is a file's path, or a Hugging Face repository with `selector` naming a file or a quant."""

    id: str
    name: str
    kind: Literal["file", "hub", "smollm"]
    location: str
    selector: str = ""
    context_tokens: int = 8192
    max_output_tokens: int = 4096
    tier: Tier | None = None

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(os.fsencode(f"{self.location}\n{self.selector}")).hexdigest()[:8]


def _smollm(size: str, tier: Tier) -> ModelSource:
    return ModelSource(
        id=f"smollm2-{size.lower()}",
        name=f"SmolLM2 {size}",
        kind="smollm",
        location=f"HuggingFaceTB/SmolLM2-{size}-Instruct",
        context_tokens=4096,
        max_output_tokens=1024,
        tier=tier,
    )


DEFAULT_SOURCES = (_smollm("135M", "haiku"), _smollm("360M", "opus"))


def parse_sources(texts: Sequence[str]) -> tuple[ModelSource, ...]:
    if not texts:
        return DEFAULT_SOURCES
    if len(texts) > MAX_SOURCES:
        raise InvalidInputError(f"At most {MAX_SOURCES} embedded models can run at once.")
    sources = dict.fromkeys(_parse(text.strip()) for text in texts)
    uses = Counter(source.id for source in sources)
    # Votes are kept by id, so the suffix must not depend on the order of the sources.
    return tuple(
        replace(source, id=f"{source.id}-{source.fingerprint}", name=f"{source.name} ({source.fingerprint})")
        if uses[source.id] > 1
        else source
        for source in sources
    )


def shards_of(filename: str) -> list[str]:
    """All parts of a split GGUF in order, given any one of them. A whole file is its only part."""
    shard = _SHARD.search(filename)
    if shard is None or int(shard[2]) == 0:
        return [filename]
    stem = filename[: shard.start()]
    return [f"{stem}-{number:05}-of-{shard[2]}{shard[3]}" for number in range(1, int(shard[2]) + 1)]


def _parse(text: str) -> ModelSource:
    if not text or len(text) > MAX_SOURCE_LENGTH or "\0" in text:
        raise InvalidInputError("Name a GGUF file, or a Hugging Face repository as owner/repo.")
    hub = _HUB_SOURCE.fullmatch(_HUB_ADDRESS.sub("", text))
    if hub is None or _means_a_file(text):
        return _file_source(text)
    repo, quant, file = hub["repo"], hub["quant"], hub["file"]
    if file:
        return _named(_stem(PurePosixPath(file).name), "hub", repo, shards_of(file)[0])
    for default in DEFAULT_SOURCES:
        if not quant and default.location.lower() == repo.lower():
            return default
    name = re.sub(r"[-_.]gguf$", "", repo.partition("/")[2], flags=re.IGNORECASE)
    return _named(f"{name}-{quant.upper()}" if quant else name, "hub", repo, (quant or "").upper())


def _means_a_file(text: str) -> bool:
    """`models/a.gguf` is a mistyped path, not a repository; so is `models/new/a.gguf` beside `models/`."""
    if os.path.exists(text):  # noqa: PTH110 - Path.exists raises on a name that is too long
        return True
    first, _, rest = text.partition("/")
    return text.lower().endswith(".gguf") and ("/" not in rest or os.path.isdir(first))  # noqa: PTH112


def _file_source(text: str) -> ModelSource:
    # Links stay unresolved: model caches link to blobs without a name, away from their other parts.
    path = Path(os.path.abspath(os.path.expanduser(text)))  # noqa: PTH100, PTH111
    parts = [path.parent / name for name in shards_of(path.name)]
    for part in parts:
        _require_gguf(part)
    return _named(_stem(path.name), "file", str(parts[0]))


def _require_gguf(path: Path) -> None:
    try:
        if not path.is_file():
            raise InvalidInputError(
                f"There is no file at {path}. Name a GGUF file, or one on Hugging Face as "
                "owner/repo, owner/repo:QUANT or owner/repo/file.gguf."
            )
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise InvalidInputError(f"{path} is not a GGUF file.")
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be read: {error.strerror}.") from error


def _stem(filename: str) -> str:
    return re.sub(r"\.gguf$", "", _SHARD.sub("", filename), flags=re.IGNORECASE) or "model"


def _named(name: str, kind: Literal["file", "hub"], location: str, selector: str = "") -> ModelSource:
    # ":" and "@" have a meaning in a contestant's name.
    return ModelSource(re.sub(r"[^\w.-]+", "-", name.lower()), name, kind, location, selector)
