"""Answers a program's chat request with a named model, or with the router's choice."""

from arena.endpoint.choosing import AUTO, CompletionRequest
from arena.endpoint.completion import Answering, Completion

__all__ = ["AUTO", "Answering", "Completion", "CompletionRequest"]
