import pytest


@pytest.mark.parametrize(
    ("change", "key", "label", "demand"),
    [
        ({"maxTokens": 0}, "maxTokens", "The output limit", "must be at least 1"),
        ({"maxTokens": 1.5}, "maxTokens", "The output limit", "must be a whole number"),
        ({"systemPrompt": 7}, "systemPrompt", "The system prompt", "must be text"),
        ({"models": []}, "models", "The choice of models", "must list at least 1"),
        ({"models": [{}]}, "models.0.id", "The id", "is missing"),
        ({"threadId": "a\0"}, "threadId", "The thread id", "holds a character that is not allowed"),
        ({"threadId": "a" * 201}, "threadId", "The thread id", "must have at most 200 characters"),
    ],
)
def test_a_program_is_told_the_key_and_a_page_the_label(serve, change, key, label, demand):
    arena = serve()
    assert arena.try_turn("kestrel", **change).json()["error"] == f"{key} {demand}."

    arena.headers["origin"] = arena.url

    assert arena.try_turn("kestrel", **change).json()["error"] == f"{label} {demand}."
