"""What is asked, who answers and what came back. Plain data, with no input or output."""

from arena.core.case import (
    MAX_CASES,
    SAMPLING,
    Attachment,
    CacheLifetime,
    Case,
    CaseHints,
    Document,
    Image,
    JsonSchema,
    Message,
    MessageHints,
    Part,
    Thoughts,
    ToolCall,
    ToolDefinition,
    prompt_key,
)
from arena.core.contestant import EFFORTS, Contestant, Effort, Variant
from arena.core.names import MAX_NAME_LENGTH, find_named, name_all, name_briefly, nearest_names
from arena.core.output import Finish, Output, Source

__all__ = [
    "EFFORTS",
    "MAX_CASES",
    "MAX_NAME_LENGTH",
    "SAMPLING",
    "Attachment",
    "CacheLifetime",
    "Case",
    "CaseHints",
    "Contestant",
    "Document",
    "Effort",
    "Finish",
    "Image",
    "JsonSchema",
    "Message",
    "MessageHints",
    "Output",
    "Part",
    "Source",
    "Thoughts",
    "ToolCall",
    "ToolDefinition",
    "Variant",
    "find_named",
    "name_all",
    "name_briefly",
    "nearest_names",
    "prompt_key",
]
