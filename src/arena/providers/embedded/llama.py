"""llama.cpp's own server around one GGUF file."""

import json
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import xllamacpp  # type: ignore[import-untyped]

from arena.providers.embedded.sources import ModelSource

PARALLEL_REQUESTS = 2
ERRORS_ONLY = 1


class LlamaServer:
    """Serves for as long as this object lives."""

    def __init__(self, source: ModelSource, weights: Path, api_key: str, threads: int) -> None:
        self._api_key = api_key
        self._server = xllamacpp.Server(_parameters(source, weights, api_key, threads))
        self.address: str = self._server.listening_address

    def context_tokens(self) -> int:
        """For one request. llama.cpp lowers what was asked to what the model was trained on."""
        with closing(HTTPConnection(urlsplit(self.address).netloc, timeout=60)) as connection:
            connection.request("GET", "/props", headers={"Authorization": f"Bearer {self._api_key}"})
            return int(json.load(connection.getresponse())["default_generation_settings"]["n_ctx"])


def _parameters(source: ModelSource, weights: Path, api_key: str, threads: int) -> Any:
    parameters = xllamacpp.CommonParams()
    parameters.model.path = str(weights)
    parameters.model_alias = {source.id}
    parameters.hostnames = ["127.0.0.1"]
    parameters.api_keys = [api_key]
    parameters.ui = False
    parameters.endpoint_slots = False
    parameters.verbosity = ERRORS_ONLY
    parameters.n_parallel = PARALLEL_REQUESTS
    parameters.n_ctx = source.context_tokens * PARALLEL_REQUESTS
    parameters.cache_ram_mib = 0  # else old prompts pile up to 8 GB
    for cpu in (parameters.cpuparams, parameters.cpuparams_batch):
        cpu.n_threads = threads
        cpu.poll = 0
    if source.kind == "smollm":
        _steady(parameters.sampling, source)
    return parameters


def _steady(sampling: Any, source: ModelSource) -> None:
    """Tiny models ramble when hot and loop when cool, so penalise repeated words and passages (DRY)."""
    sampling.temp = 0.5
    sampling.top_p = 0.9
    sampling.penalty_repeat = 1.1
    sampling.penalty_last_n = 256
    sampling.dry_multiplier = 0.8
    sampling.dry_allowed_length = 4
    sampling.dry_penalty_last_n = source.max_output_tokens
