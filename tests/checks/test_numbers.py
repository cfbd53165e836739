import csv
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.errors import InvalidInputError
from tests.support.grading import grade
from tests.support.shared import shared_path


@pytest.mark.parametrize(
    ("value", "spellings"),
    [
        ("1250.5", ["1,250.50", "1.250,5", "1 250,5", "1'250.5", "$1{,}250.5", "1.2505E+03", "١٢٥٠٫٥"]),
        ("-200", ["−200", "-$200", "$-200", "-₹200", "($200.00)", r"-\$200", "x = - 200", "negative 200"]),
        ("0.75", ["3/4", "¾", r"\frac{3}{4}", r"$\dfrac34$", ".75", "0,75", "75%", r"75\%", "6 / 8"]),
        ("-1.5", ["-1 1/2", "-1½", r"-1\frac{1}{2}", r"-\frac{3}{2}", r"\frac{-3}{2}"]),
        ("0.00003", ["3e-5", r"3 \times 10^{-5}", "3×10⁻⁵", "3*10^-5"]),
        ("1500000", ["1.5 million", "$1.5M", "1500k", "15,00,000", "1.500.000", "150万", "USD1500000"]),
        ("48", ["48 m^2", "48m²", r"48\,\text{cm}^{2}", r"48^\circ", "48 km/h", "**48**", "48%", "48 m s⁻¹"]),
        ("8", ["2^3", "#### 8", r"3 + 5 gives \boxed{8}.", "Step 1.\nAnswer: 8", "+8"]),
    ],
)
def test_each_spelling_is_that_number_as_an_answer_and_as_an_expected_value(value, spellings):
    for spelling in spellings:
        assert grade("number", spelling, value).passed, spelling
        assert grade("number", value, spelling).passed, spelling
        for wrong in (Decimal(value) + 1, -Decimal(value)):
            assert not grade("number", spelling, str(wrong)).passed, spelling


@pytest.mark.parametrize(
    ("answer", "expected", "passes"),
    [
        ("It opens at 10:30.", "30", False),
        ("On 2024-01-05", "5", False),
        ("On 1/2/2024", "2024", False),
        (r"2\sqrt{3}", "3", False),
        (r"2\pi", "2", False),
        (r"\frac{\pi}{2}", "2", False),
        ("5 billion", "5 million", False),
        ("0.25%", "25%", False),
        ("1/0", "0", False),
        ("1e99999999", "1", False),
        ("9" * 5000, "9", False),
        ("18 grams of H2O", "18", True),
        ("It is 18." + " And so on." * 100, "18", True),
        ("5%-7%", "7", True),
        ("- 7 apples", "7", True),
        ("3x4", "4", True),
    ],
)
def test_the_last_number_is_read_whole(answer, expected, passes):
    assert grade("number", answer, expected).passed == passes


@pytest.mark.parametrize(
    "expected",
    [
        "#DIV/0!",
        "10:30",
        "3-5",
        "3 or 4",
        "2024-01-05",
        "1.2.3",
        "(3,5)",
        "B12",
        "<5",
        "2π",
        "many",
        [1, 2],
        True,
    ],
)
def test_an_expected_value_that_is_not_one_number_is_refused(expected):
    with pytest.raises(InvalidInputError, match="needs one number"):
        grade("number", "5", expected)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.floats(allow_nan=False, allow_infinity=False), st.text("0123456789 .,-/^e%${}\\½²", max_size=12))
def test_any_number_that_python_writes_is_read_and_no_text_is_a_crash(number, noise):
    assert grade("number", f"{noise} So it is {number}.", number).passed
    assert grade("number", noise, "0.123456789").passed is False


def test_number_gives_the_label_of_every_gsm8k_answer():
    with (
        shared_path("answers/gsm8k_answers.csv").open(newline="") as answers,
        shared_path("answers/gsm8k_reference.csv").open() as reference,
    ):
        for row, labels in zip(csv.DictReader(answers), csv.DictReader(reference), strict=True):
            del labels["row"]
            for model, label in labels.items():
                assert grade("number", row[model], row["expected"]).passed == (label == "1"), row[model]
