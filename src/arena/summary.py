"""The base of results that are given out as JSON."""

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Summary(BaseModel):
    """A result as data. The API spells its keys in camelCase, and the commands as they stand in the class."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)
