"""The embedded models as the rest of Arena sees them."""

import os
import threading
from collections.abc import Sequence
from importlib.util import find_spec

from arena.errors import ArenaError, NotFoundError
from arena.providers.embedded.progress import LoadProgress, combine
from arena.providers.embedded.runner import Runner
from arena.providers.embedded.sources import parse_sources
from arena.providers.models import Model
from arena.providers.prices import FREE
from arena.settings import Provider

PROVIDER_NAME = "embedded"
LOCAL_EXTRA = ("gguf", "huggingface_hub", "xllamacpp")
MAX_THREADS = 8  # generation is bound by memory speed well before this


class EmbeddedModels:
    """`sources` are GGUF files or Hugging Face GGUFs; none means the two default models."""

    def __init__(self, sources: Sequence[str] = ()) -> None:
        self._sources = parse_sources(sources)
        self._runners: dict[str, Runner] = {}  # replaced whole, so that readers need no lock
        self._lock = threading.Lock()

    def start(self) -> None:
        """Returns at once. Starts each model that is not under way yet, or that has failed."""
        if not all(find_spec(module) for module in LOCAL_EXTRA):
            raise ArenaError(
                'The embedded models need the "local" extra. In a checkout of Arena, run: '
                'pip install ".[local]". It has no build for Windows on ARM or for Alpine: there, run models '
                "under Ollama.",
                code="LOCAL_EXTRA_MISSING",
            )
        threads = threads_per_model(_usable_cores(), len(self._sources))
        with self._lock:
            for source in self._sources:
                runner = self._runners.get(source.id)
                if runner is None or runner.progress.state == "failed":
                    self._runners = self._runners | {source.id: Runner(source, threads)}

    def progress(self) -> LoadProgress:
        return combine([(runner.source.name, runner.progress) for runner in self._runners.values()])

    def models(self) -> list[Model]:
        """Listed from the start. Loading lowers the limits of a model that was trained on less context."""
        return [
            Model(
                provider=PROVIDER_NAME,
                id=runner.source.id,
                name=runner.source.name,
                price=FREE,
                context_tokens=runner.context_tokens,
                max_output_tokens=min(runner.source.max_output_tokens, runner.context_tokens // 2),
                # llama.cpp would fetch an image's address itself. SmolLM2's chat template leaves tools out.
                lacks=("images", "tools") if runner.source.kind == "smollm" else ("images",),
                tier=runner.source.tier,
            )
            for runner in self._runners.values()
        ]

    async def provider_for(self, model: Model) -> Provider:
        """Waits for this model alone, so that one slow or broken download holds up no other."""
        runner = self._runners.get(model.id)
        if runner is None:
            raise NotFoundError(f"No embedded model named {model.id} has been started.")
        address = await runner.address()
        return Provider(PROVIDER_NAME, "openai", f"{address}/v1", api_key=runner.api_key, free=True)

    def close(self) -> None:
        with self._lock:
            runners, self._runners = self._runners, {}
        for runner in runners.values():
            runner.stop()


def threads_per_model(cores: int, models: int) -> int:
    """Even one model takes only half: threads wait for each other, so one too many slows them all."""
    return max(1, min(MAX_THREADS, cores // max(2, models)))


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
