"""Arena's HTTP API as the tests use it."""

import json
import time

import httpx2


def eventually(check, seconds=15):
    """Polls until `check` gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return result


def parts_of(body):
    lines = [line.removeprefix("data: ") for line in body.split("\n") if line.startswith("data: ")]
    assert lines[-1] == "[DONE]"
    return [json.loads(line) for line in lines[:-1]]


def text_of(parts):
    return "".join(part["delta"] for part in parts if part["type"] == "text-delta")


class Client(httpx2.Client):
    def __init__(self, url, **options):
        super().__init__(base_url=url, timeout=60, trust_env=False, verify=False, **options)
        self.url = url

    def try_turn(self, *models, prompt="Why is the sky blue?", **fields):
        """A model is an id or a whole `{id, effort}`; with none, a follow-up keeps the seats."""
        chosen = (
            {"models": [{"id": model} if isinstance(model, str) else model for model in models]}
            if models
            else {}
        )
        return self.post("/api/arena/turns", json={"prompt": prompt, "threadId": None, **chosen, **fields})

    def turn(self, *models, **fields):
        reply = self.try_turn(*models, **fields)
        assert reply.status_code == 201, reply.text
        return reply.json()

    def answer(self, response):
        return self.post("/api/model-responses", json={"responseId": response["id"]})

    def start(self, response):
        """Starts a response and hangs up."""
        with self.stream("POST", "/api/model-responses", json={"responseId": response["id"]}) as reply:
            return reply.status_code

    def answered_turn(self, *models, **fields):
        turn = self.turn(*models, **fields)
        for response in turn["responses"]:
            assert self.answer(response).status_code == 200
        return turn

    def result(self, response):
        return self.get("/api/model-responses", params={"id": response["id"]}).json()

    def thread(self, turn):
        return self.get("/api/arena/threads", params={"id": turn["threadId"]}).json()

    def vote(self, turn, **ballot):
        return self.post("/api/arena/votes", json={"turnId": turn["turnId"], **ballot})

    def reveal(self, turn):
        return self.post(f"/api/arena/turns/{turn['turnId']}/reveal").json()
