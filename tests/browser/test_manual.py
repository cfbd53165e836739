"""The commands that the manual shows lead where it says."""

import pytest

from tests.manual.guides import GUIDES, scripted_models
from tests.manual.transcripts import Transcript
from tests.manual.tutorial import follow_tutorial


@pytest.mark.real_models
def test_the_tutorial(page):
    follow_tutorial(page, Transcript("docs/tutorial.md"))


@pytest.mark.parametrize(("name", "follow"), [guide[:2] for guide in GUIDES])
def test_a_guide(name, follow, page):
    with scripted_models(), follow(page, Transcript(name)):
        assert page.title()
