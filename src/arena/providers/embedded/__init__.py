"""Open models that Arena downloads and runs itself, each as one more OpenAI-compatible provider.

Importing this package is light and does not need the `local` extra.
"""

from arena.providers.embedded.models import PROVIDER_NAME, EmbeddedModels
from arena.providers.embedded.progress import LoadProgress

ONE_WORKER_ONLY = (
    "The embedded models run inside one server process, so they cannot be used with --workers. "
    "Serve with one worker, or run the models under Ollama or llama.cpp and name that as a provider."
)

__all__ = ["ONE_WORKER_ONLY", "PROVIDER_NAME", "EmbeddedModels", "LoadProgress"]
