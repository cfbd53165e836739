"""Decides which contestant each name in a file stands for."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection

from arena.calls import ModelDirectory
from arena.core import MAX_NAME_LENGTH, Contestant
from arena.errors import InvalidInputError
from arena.exchange.incoming import ParsedImport
from arena.providers import Model, find_contestant
from arena.settings import Settings
from arena.store.contestants import all_contestants, contestant_id

MAX_NAMES = 1_000  # the most that can be rated together


@dataclass(frozen=True)
class NameMatch:
    mapped: Contestant | None
    matched: Contestant | None
    unknown: Contestant  # what stands for it when it is neither


def parse_mappings(mappings: Sequence[str]) -> dict[str, str]:
    parsed: dict[str, str] = {}
    for mapping in mappings:
        name, _, model = (part.strip() for part in mapping.rpartition("="))
        if not name or not model:
            raise InvalidInputError(f'Write a mapping as NAME=MODEL, not "{mapping[:80]}".')
        if parsed.setdefault(name.casefold(), model) != model:
            raise InvalidInputError(f'"{name[:80]}" is mapped to two models.')
    return parsed


async def look_up_names(
    reading: ParsedImport, mappings: Mapping[str, str], directory: ModelDirectory, settings: Settings
) -> dict[str, NameMatch]:
    """By the name in folded case. Catalogs that cannot be read leave the models that the settings list."""
    spellings = _spellings(reading)
    if strangers := [name for name in mappings if name not in spellings]:
        some = ", ".join(sorted(spellings.values())[:20])
        raise InvalidInputError(f'No model in this file is called "{strangers[0][:80]}". It has: {some}.')
    if not spellings:
        return {}
    mapped = {name: await directory.find(model) for name, model in mappings.items()}
    listed = {(entry.provider, entry.name) for entry in settings.models}
    models = [
        model
        for model in await directory.models()
        if not directory.keyless_provider(model.provider) or (model.provider, model.id) in listed
    ]
    ids = {spelling.casefold() for model in models for spelling in (model.id, model.full_id)}
    routers = (provider.name for provider in settings.providers.values() if provider.host.has_council_ids)
    openrouter = next(routers, "openrouter")
    names = {}
    for folded, name in spellings.items():
        provider = openrouter if reading.is_council and "/" in name else ""
        # Checked first, because a name that is not found costs a search for the nearest one.
        might_match = folded in ids or folded.rpartition("@")[0] in ids
        matched = (
            _match([f"{provider}:{name}", name] if provider else [name], models) if might_match else None
        )
        unknown = Contestant(provider, name, None, reading.labels.get(name, name))
        names[folded] = NameMatch(mapped.get(folded), matched, unknown)
    return names


def choose_contestants(
    connection: Connection, names: Mapping[str, NameMatch], earlier: Mapping[str, int]
) -> dict[str, int]:
    """A mapping wins; then whatever an earlier import of these votes tied the name to; then a match."""
    stored = {
        contestant.full_id.casefold(): number for number, contestant in all_contestants(connection).items()
    }
    chosen = {}
    for folded, name in names.items():
        unknown = stored.get(name.unknown.full_id.casefold())
        if name.mapped:
            chosen[folded] = contestant_id(connection, name.mapped)
        elif earlier.get(folded, unknown) != unknown:
            chosen[folded] = earlier[folded]
        elif name.matched:
            chosen[folded] = contestant_id(connection, name.matched)
        else:
            chosen[folded] = unknown or contestant_id(connection, name.unknown)
    return chosen


def _spellings(reading: ParsedImport) -> dict[str, str]:
    everything = (*reading.comparisons, *(vote for vote, _ in reading.unkeyed))
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(name for vote in everything for name in vote.names):
        if len(name) > MAX_NAME_LENGTH:
            raise InvalidInputError(f'The name "{name[:40]}…" is longer than {MAX_NAME_LENGTH} characters.')
        spellings.setdefault(name.casefold(), name)
    if len(spellings) > MAX_NAMES:
        raise InvalidInputError(f"The file names {len(spellings):,} models; {MAX_NAMES:,} is the most.")
    return spellings


def _match(candidates: Sequence[str], models: Sequence[Model]) -> Contestant | None:
    for name in candidates:
        with suppress(InvalidInputError):
            return find_contestant(name, models)
    return None
