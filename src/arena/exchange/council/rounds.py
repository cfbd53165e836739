"""Puts one of Arena's votes into the shapes of the Council's files."""

import hashlib
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, Row, select

from arena.calls import METRIC_COLUMNS
from arena.exchange.council.records import SESSIONS
from arena.exchange.voted import Voted
from arena.store.tables import calls, responses
from arena.voting import LABELS

JsonObject = dict[str, Any]
_Answer = Row[*tuple[Any, ...]]

_ANSWERS = select(responses, calls.c.finish, *METRIC_COLUMNS).outerjoin_from(responses, calls)
_CHOICES = ("first_choice", "second_choice", "third_choice", "fourth_choice")
_PANEL_KEYS = ("selection_slot", "response_label", "model_id", "model_label")
_UNFINISHED = "This answer was not finished when the vote was cast."


@dataclass(frozen=True)
class Round:
    id: str
    vote: Voted
    answers: list[_Answer]  # in label order; none for a vote that was imported without them
    folder_name: str

    @cached_property
    def mapping(self) -> list[JsonObject]:
        seats = [answer.seat for answer in self.answers] or list(range(len(self.vote.contestants)))
        return [
            {
                "response_label": f"Response {LABELS[at]}",
                "selection_slot": sorted(seats).index(seats[at]),
                "model_id": contestant.variant.name if contestant.variant else contestant.model_id,
                "model_label": contestant.name,
                "provider_key": contestant.model_id.partition("/")[0],
            }
            for at, contestant in enumerate(self.vote.contestants)
        ]

    @cached_property
    def ranking(self) -> list[JsonObject]:
        """Tied answers share a rank. Those left out are absent, unless only one is, which is then last."""
        places = {at: place for at, place in self.vote.places.items() if place}
        ranks = {at: 1 + sum(other < place for other in places.values()) for at, place in places.items()}
        for panels in (self.vote.places, range(len(self.mapping))):
            if ranks and len(rest := set(panels) - set(ranks)) == 1:
                ranks[rest.pop()] = len(ranks) + 1
        return [{"rank": ranks[at], **self.mapping[at]} for at in sorted(ranks, key=ranks.__getitem__)]

    @cached_property
    def panels(self) -> list[JsonObject]:
        return [self._panel(at) for at in self._slot_order]

    def record(self) -> JsonObject:
        return {
            "timestamp": self.vote.voted_at.isoformat(),
            "round_id": self.id,
            "prompt_text": self._prompt,
            "prompt_sha256": self._sha256,
            "system_prompt": self.vote.system_prompt or "",
            "selected_models": [_only(panel, *_PANEL_KEYS) for panel in self.panels],
            "display_order": self.mapping,
            "ranking": self.ranking,
            "session_dir": self._session_dir,
            **self._openness,
        }

    def summary(self) -> JsonObject:
        return {
            "round_id": self.id,
            "created_at": self.vote.asked_at.isoformat(),
            "submitted_at": self.vote.voted_at.isoformat(),
            "prompt_sha256": self._sha256,
            "session_dir": self._session_dir,
            "selected_models": [
                _only(panel, "selection_slot", "model_id", "model_label") for panel in self.panels
            ],
            "ranking": self.ranking,
            "errored_slots": self._slots("error"),
        }

    def session_files(self) -> dict[str, JsonObject]:
        if not self.answers:
            return {}
        histories = [
            _only(panel, *_PANEL_KEYS) | {"message_history": _history(self._prompt, panel)}
            for panel in self.panels
        ]
        files = {
            "round.json": self._facts(),
            "vote.json": self._ballot(),
            "histories.json": {"panels": histories},
            "generation.json": {"panels": self.panels},
        }
        return {name: {"schema_version": 1, "round_id": self.id, **file} for name, file in files.items()}

    @property
    def _prompt(self) -> str:
        return (self.vote.prompt or "").strip()

    @property
    def _sha256(self) -> str:
        return hashlib.sha256(self._prompt.encode()).hexdigest()

    @property
    def _session_dir(self) -> str | None:
        return f"{SESSIONS}/{self.folder_name}" if self.answers else None

    @property
    def _openness(self) -> JsonObject:
        """The Council's own votes are all blind, so any other must say that it is not."""
        return {} if self.vote.blind else {"blind": False}

    @property
    def _slot_order(self) -> list[int]:
        return sorted(range(len(self.mapping)), key=lambda at: self.mapping[at]["selection_slot"])

    def _slots(self, status: str) -> list[int]:
        return [panel["selection_slot"] for panel in self.panels if panel["status"] == status]

    def _facts(self) -> JsonObject:
        vote, system = self.vote, self.vote.system_prompt or ""
        longest = timedelta(milliseconds=max(answer.duration_ms or 0 for answer in self.answers))
        messages = (("system", system), ("user", self._prompt))
        return {
            "created_at": vote.asked_at.isoformat(),
            "generation_completed_at": min(vote.asked_at + longest, vote.voted_at).isoformat(),
            "submitted_at": vote.voted_at.isoformat(),
            "prompt": {"text": self._prompt, "sha256": self._sha256, "system_prompt": system},
            "message_payload": [{"role": role, "content": text} for role, text in messages if text],
            "display_mapping": self.mapping,
            "completed_slots": self._slots("complete"),
            "errored_slots": self._slots("error"),
        }

    def _ballot(self) -> JsonObject:
        labels = {sole_rank["rank"]: sole_rank["response_label"] for sole_rank in sole_ranks(self.ranking)}
        choices = _CHOICES[: max(3, len(self.mapping))]
        return {
            "submitted_at": self.vote.voted_at.isoformat(),
            "vote_sequence": {choice: labels.get(rank) for rank, choice in enumerate(choices, 1)},
            "display_mapping": self.mapping,
            "ranking": self.ranking,
            **self._openness,
        }

    def _panel(self, at: int) -> JsonObject:
        answer = self.answers[at] if self.answers else None
        finished, effort = at in self.vote.places, self.vote.contestants[at].effort
        reasoning = answer.reasoning if answer else ""
        thought = {"type": "reasoning.text", "text": reasoning, "format": "unknown", "index": 0}
        asked = {"effort": effort} if effort == "none" else {"effort": effort, "exclude": False}
        return {
            **_only(self.mapping[at], *_PANEL_KEYS, "provider_key"),
            "status": "complete" if finished else "error",
            "error": None if finished else (answer and answer.error) or _UNFINISHED,
            "final_response": answer.content if answer else "",
            "reasoning_payload": asked if effort else None,
            "reasoning_trace": reasoning,
            "reasoning_details": [thought] if reasoning else [],
            **_figures(answer if finished else None),
        }


def load_round(connection: Connection, round_id: str, vote: Voted, folder_name: str | None) -> Round:
    found = {row.id: row for row in connection.execute(_ANSWERS.where(responses.c.id.in_(vote.response_ids)))}
    answers = (
        [found[response_id] for response_id in vote.response_ids]
        if len(found) == len(vote.response_ids)
        else []
    )
    return Round(round_id, vote, answers, folder_name or f"{vote.voted_at:%Y%m%dT%H%M%SZ}_{round_id}")


def sole_ranks(ranking: list[JsonObject]) -> list[JsonObject]:
    """Those that no tie shares."""
    ranks = [ranked["rank"] for ranked in ranking]
    return [ranked for ranked in ranking if ranks.count(ranked["rank"]) == 1]


def _only(values: JsonObject, *keys: str) -> JsonObject:
    return {key: values[key] for key in keys}


def _figures(call: _Answer | None) -> JsonObject:
    if call is None or call.cost is None:
        unknown = ("finish_reason", "cost", "completion_tokens", "reasoning_tokens")
        return {"usage": {}, "stats": {}, **dict.fromkeys(unknown)}
    cost = None if call.cost_is_bound else float(call.cost)
    first, total = (None if ms is None else ms / 1000 for ms in (call.first_token_ms, call.duration_ms))
    writing = None if first is None or total is None else total - first
    usage = {"prompt_tokens": call.input_tokens, "completion_tokens": call.output_tokens, "cost": cost}
    return {
        "usage": {key: value for key, value in usage.items() if value is not None},
        "stats": {
            "time_to_first_token": first,
            "total_generation_time": total,
            "tokens_per_second": call.output_tokens / writing if call.output_tokens and writing else None,
            "finish_reason": call.finish,
        },
        "finish_reason": call.finish,
        "cost": cost,
        "completion_tokens": call.output_tokens,
        "reasoning_tokens": call.reasoning_tokens,
    }


def _history(prompt: str, panel: JsonObject) -> list[JsonObject]:
    def aside(content: str, title: str, **more: str) -> JsonObject:
        return {
            "role": "assistant",
            "content": content,
            "metadata": {"title": title, **more, "status": "done"},
        }

    messages = [{"role": "user", "content": prompt}]
    if trace := panel["reasoning_trace"]:
        messages.append(aside(trace, "🔎 Reasoning Trace", id=f"reasoning-{panel['selection_slot']}"))
    if panel["final_response"]:
        messages.append({"role": "assistant", "content": panel["final_response"]})
    if panel["error"]:
        messages.append(aside(f"[Error] {panel['error']}", "Generation Error"))
    elif panel["stats"]:
        figures = panel["stats"] | _only(panel, "completion_tokens", "reasoning_tokens", "cost")
        lines = (f"{name}: {value}" for name, value in figures.items() if value is not None)
        messages.append(aside("\n".join(lines), "🛠️ Generation Stats"))
    return messages
