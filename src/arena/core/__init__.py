"""What is asked, who answers and what came back. Plain data, with no input or output."""

from arena.core.case import (
    SAMPLING,
    Attachment,
    Case,
    Document,
    Image,
    JsonSchema,
    Message,
    Part,
    ToolCall,
    ToolDefinition,
    prompt_key,
)
from arena.core.contestant import EFFORTS, Contestant, Effort, Variant
from arena.core.names import MAX_NAME_LENGTH, find_named, name_all, nearest_names
from arena.core.output import Finish, Output, Source

__all__ = [
    "EFFORTS",
    "MAX_NAME_LENGTH",
    "SAMPLING",
    "Attachment",
    "Case",
    "Contestant",
    "Document",
    "Effort",
    "Finish",
    "Image",
    "JsonSchema",
    "Message",
    "Output",
    "Part",
    "Source",
    "ToolCall",
    "ToolDefinition",
    "Variant",
    "find_named",
    "name_all",
    "nearest_names",
    "prompt_key",
]
