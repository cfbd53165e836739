import pytest

from arena.providers.errors import MAX_MESSAGE_LENGTH, read_error
from arena.settings import Provider

KEY = "sk-lab-4f9a81c7d2e6b3"
LAB = Provider("lab", "openai", "http://127.0.0.1/v1", "LAB_KEY", KEY)


@pytest.mark.parametrize(
    "body",
    [{"error": {"message": "No."}}, {"error": "No."}, {"detail": "No."}, [{"message": "No."}], "No.\0\n"],
)
def test_every_shape_of_error_body(body):
    assert read_error(LAB, body, 400).message == "No."


def test_an_empty_body_falls_back_on_the_status():
    assert "502" in read_error(LAB, None, 502).message


@pytest.mark.parametrize(
    ("status", "message", "code"),
    [
        (408, "", "TIMEOUT"),
        (429, "Timed out", "RATE_LIMITED"),
        (422, "", "PROVIDER_ERROR"),
        (500, "DEADLINE_EXCEEDED", "TIMEOUT"),
        (500, "Too many requests", "RATE_LIMITED"),
        (400, "No endpoints found", "MODEL_UNAVAILABLE"),
        (403, "Flagged", "PROVIDER_ERROR"),
    ],
)
def test_the_status_decides_the_code_before_the_message(status, message, code):
    assert read_error(LAB, message, status).code == code


@pytest.mark.parametrize(
    "echo", [KEY, "sk-lab-4****e6b3", "****e6b3", "sk-...e6b3", "sk-lab…", KEY[:12], KEY[-9:]]
)
def test_no_echo_of_the_key_is_kept(echo):
    error = read_error(
        LAB, {"error": {"message": f"Bad key: {echo}.", "code": echo, "metadata": {"raw": echo}}}, 401
    )
    assert (error.message, error.provider_message) == ("Bad key: [key].: [key]", "Bad key: [key].")
    assert error.provider_code == "[key]"


def test_a_message_is_bounded():
    assert len(read_error(LAB, "a." * 500_000, 500).message) == MAX_MESSAGE_LENGTH
