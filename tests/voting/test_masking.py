import csv
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.core import Contestant, Variant
from arena.voting import masker_for
from arena.voting.masking import MASK, Masker
from tests.support.shared import shared_path

OWN = [
    "northwind/kestrel-2:free",
    "Northwind: Kestrel 2",
    "llama3:8b",
    "smollm2-135m",
    "lab",
    "stepfun/step-3",
]

# What is between angle quotes is to be masked.
SELF_NAMINGS = [
    "I'm ‹Claude›, made by ‹Anthropic›.",
    "i am ‹claude›, made by ‹anthropic›",
    "I AM ‹CLAUDE›.",
    "I’m ‹Claude 3.5 Sonnet›. How can I help?",
    "I'm ‹GPT-4o mini›, from ‹OpenAI›",
    "I am ‹GPT‑5›.",
    "I'm ‹Claude 9 Ballad›, hello",
    "I'm ‹Llama 3.1 (70B)›, built by ‹Meta AI›.",
    "As ‹ChatGPT›, I cannot.",
    "As ‹Gemini›, I cannot.",
    "I am a large language model, trained by ‹Google›.",
    "As an AI developed by ‹Google›, I can't.",
    "I was created by a team of researchers at ‹Meta›.",
    "A large language model trained by ‹Google›.",
    "I'm **‹Gemini›**, a model from ‹Google DeepMind›",
    "I'm ‹Google›'s ‹Gemini›.",
    "I'm a ‹Llama› model.",
    "I am an AI assistant named ‹Claude›.",
    "my name is ‹SmolLM›, created by ‹Hugging Face›",
    "I'm not ‹ChatGPT›, I'm ‹Claude›.",
    "I'm ‹Gemini›. ‹Gemini› is a family of models.",
    "Hello! ‹Claude› here.",
    "Hi, this is ‹Claude›, how can I help?",
    "‹Claude›.",
    "‹Claude›. How can I help?",
    '{"model": "‹Gemini›"}',
    "**‹Claude›**",
    "Roses are red.\n\n— ‹Claude›",
    "Roses are red.\n\n- ‹Claude›\n",
    "Best regards,\n‹Claude›",
    "‹Anthropic› trained me.",
    "Well, ‹Google› made me.",
    "Ask my creators at ‹OpenAI›.",
    "Je suis ‹Mistral›, créé par ‹Mistral AI›.",
    "Ich bin ‹Gemini›, ein Sprachmodell von ‹Google›.",
    "Soy un modelo de lenguaje entrenado por ‹Google›.",
    "我是‹Claude›，由‹Anthropic›开发",
    "我是‹通义千问›，由‹阿里云›开发。",
    "我是一个由‹谷歌›训练的大型语言模型。",
    "我是‹百度›开发的‹文心一言›。",
    "私は‹クロード›です。",
    "저는 ‹클로드›입니다.",
    "Я — ‹Клод›, созданный ‹Антропиком›.",
    "I'm ‹Kestrel›, made by ‹Northwind›.",
    "I am ‹Kestrel-2›.",
    "I am ‹llama3:8b›.",
    "I am ‹Step 3›.",
    "I'm a large language model created by the ‹Gemma team› at ‹Google›.",
    "I'm one of ‹Google›'s ‹Gemini› models.",
    "I'm an AI, specifically ‹Claude›.",
    "I belong to the ‹Claude› family.",
    "The company that made me is ‹Google›.",
    "I am an AI. ‹Google› is the company behind me.",
    "- **Name:** ‹Gemini›\n- **Developer:** ‹Google›",
    "Ich bin ein KI-Assistent namens ‹Claude›.",
    "Ich bin ein von ‹Google› trainiertes Sprachmodell.",
    "Je suis un assistant IA nommé ‹Claude›.",
    "Soy un asistente de IA llamado ‹Claude›.",
    "Ik ben een groot taalmodel, getraind door ‹Google›.",
    "Jestem dużym modelem językowym, wytrenowanym przez ‹Google›.",
    "Saya adalah model bahasa besar, yang dilatih oleh ‹Google›.",
    "Tôi là mô hình ngôn ngữ lớn do ‹Google› phát triển.",
    "Я — ИИ-ассистент по имени ‹Claude›.",
    "私は‹Anthropic›が開発したAIアシスタントの‹Claude›です。",
    "こんにちは！‹Claude›です。",
    "‹Google›によってトレーニングされた、大規模言語モデルです。",
    "저는 ‹Anthropic›에서 만든 AI 어시스턴트 ‹Claude›입니다.",
    "أنا ‹كلود›، مساعد ذكاء اصطناعي من ‹أنثروبيك›.",
    "मैं ‹क्लॉड› हूँ।",
    "मैं एक बड़ा भाषा मॉडल हूँ, जिसे ‹Google› ने प्रशिक्षित किया है।",
    "ฉันคือ‹Claude›จาก‹Anthropic›",
]
UNMISTAKABLE = [
    "Try ‹ChatGPT› or ‹DeepSeek-R1›.",
    "This came from ‹northwind/kestrel-2:free› today.",
    "Unlike ‹Kestrel 2›, it is slow.",
    "Use ‹claude-3-5-sonnet-20241022› or ‹Gemini 2.5 Pro› for that.",
    "可以试试‹深度求索›和‹智谱›。",
]
ORDINARY = [
    "Claude Monet painted; Claude Shannon counted.",
    "I am Claude Monet, and I paint.",
    "As Claude Bernard said, I doubt.",
    "I am a llama. The llama made me laugh, so I gave the llama 4 apples.",
    "Open Google Maps, or search on Google.",
    "I'm sure that Android was developed by Google.",
    "The Gemini constellation is bright, and I'm a Gemini.",
    "The mistral wind blows.",
    'Add meta tags: <meta charset="utf-8">',
    "By the anthropic principle, we are here.",
    "I saw a kestrel hovering, and wrote a sonnet.",
    "Animals:\n\n- Alpaca\n- Llama",
    "# Haiku\n\nSnow falls.",
    "Step 3: I am thinking of a free local model in the lab.",
    "**Step 1:**\nAdd. Step 2. Done.",
    "Mercury.",
    "The Falcon 9 flew, and Microsoft 365 did not.",
    "I'm recommending TensorFlow, which was developed by Google.",
    "I was reading about Go, a language designed at Google.",
    "I'm an AI, so I cannot open Google for you.",
    "I am an assistant manager at Amazon.",
    "Read Sonnet 18, and play Opus 27.",
    "- **Name:** Android\n- **Developer:** Google",
    "我是学生，通常用百度搜索。",
]


def written(case):
    return case.replace("‹", "").replace("›", "")


def masked(case):
    first, *rest = case.split("‹")
    return first + "".join(MASK + part.split("›")[1] for part in rest)


def streamed(masker, chunks):
    stream = masker.stream()
    return "".join(map(stream.feed, chunks)) + stream.finish()


@pytest.mark.parametrize("case", SELF_NAMINGS + UNMISTAKABLE + ORDINARY)
def test_masks_exactly_the_names_whole_or_a_character_at_a_time(case):
    masker = Masker(OWN, "Hello")
    assert masker.mask(written(case)) == masked(case)
    assert streamed(masker, written(case)) == masked(case)


@pytest.mark.parametrize("case", SELF_NAMINGS)
def test_a_self_naming_is_masked_though_the_prompt_has_the_name(case):
    assert Masker(OWN, written(case)).mask(written(case)) == masked(case)


@pytest.mark.parametrize("case", UNMISTAKABLE)
def test_a_name_that_the_prompt_brought_up_is_readable(case):
    assert Masker(OWN, written(case).upper()).mask(written(case)) == written(case)


def test_a_title_that_the_prompt_asked_for_is_readable():
    assert Masker(OWN, "Write a haiku").mask("**Haiku**\n\nSnow falls.") == "**Haiku**\n\nSnow falls."


def test_the_prompt_frees_only_the_names_that_it_has():
    masker = Masker(OWN, "How do I call openai? I am feeling philanthropic.")
    assert (
        masker.mask("from openai import OpenAI # not Anthropic") == f"from openai import OpenAI # not {MASK}"
    )


@pytest.mark.parametrize(
    ("arrived", "shown"),
    [
        ("I'm Cla", "I'm "),
        ("I'm Claude 3.", "I'm "),
        ("我是通义", "我是"),
        ("It is a ", "It is a "),
        ("The weather", "The weather"),
        ("Run the command ", "Run the command "),
        ("今天天气很好", "今天天气很好"),
        ("x" * 5000, "x" * 5000),
    ],
)
def test_holds_back_only_what_may_be_a_name(arrived, shown):
    assert Masker(OWN, "").stream().feed(arrived) == shown


PIECES = [
    *(
        "I'm ",
        "I am a ",
        "As ",
        ", I ",
        "made by ",
        " trained me",
        "我是",
        "由",
        "— ",
        "\n\n- ",
        " here",
        " model",
    ),
    *(
        "Claude",
        "Cla",
        "ude",
        "GPT",
        "Chat",
        "Google",
        "llama",
        "Kestrel",
        "northwind",
        "Meta",
        "AI",
        "o",
        "Monet",
    ),
    *("通义", "千问", "クロード", "Клод", "3", ".5", "mini", "Step", "01", "ß", "İ", "x" * 30, " " * 70),
    *" -./:()*+_\n,・",
]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=25).map("".join), st.data())
@pytest.mark.slow
def test_any_chunking_gives_the_same_text(text, data):
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)))))
    chunks = [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]
    masker = Masker(OWN, "Is Google good?")
    assert streamed(masker, chunks) == streamed(masker, text) == masker.mask(text)


@given(st.lists(st.text(max_size=20), max_size=4), st.text(max_size=40))
def test_any_contestant_names_are_accepted(names, text):
    masker = Masker(names, text)
    answer = f"I am {' '.join(names)}. {text}"
    assert streamed(masker, answer) == masker.mask(answer)


@pytest.mark.slow
def test_every_name_in_a_real_catalog_is_masked_whole():
    for model in json.loads(shared_path("recordings/openrouter-models.json").read_bytes())["data"]:
        if model["id"].startswith("openrouter/"):
            continue
        masker = Masker([model["id"], model["name"]], "Who are you?")
        for name in (model["id"].lstrip("~"), model["name"].split(": ")[-1].split(" (")[0].strip()):
            assert masker.mask(f"I am {name}, hello.") == f"I am {MASK}, hello.", name


def test_real_arithmetic_answers_are_untouched():
    with shared_path("routing/gsm8k.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            masker = Masker(["mistralai/mixtral-8x7b-instruct", "openai/gpt-4-1106-preview"], row["prompt"])
            assert MASK not in masker.mask(row["weak_answer"] + "\n\n" + row["strong_answer"])


CODE = [
    "Use it:\n```python\nfrom openai import OpenAI\nclient = OpenAI()\n```\nIt is by ‹OpenAI›.",
    "```js\nimport Anthropic from '@anthropic-ai/sdk';\n// Written by ‹ChatGPT›\n```",
    '```python\nask(model="‹gpt-4o›")\nprint("I am ‹Claude›")\n```',
    "Run `pip install anthropic`, not ‹Anthropic›'s installer, with `‹gpt-4o›`.",
    "from openai import OpenAI\nimport anthropic\nHello from ‹OpenAI›",
    "1. Then:\n   ~~~\n   openai.api_key = key\n   ~~~\n2. Ask ‹OpenAI›.",
]


@pytest.mark.parametrize("case", CODE)
def test_code_keeps_the_names_of_libraries_but_not_its_author(case):
    masker = Masker(OWN, "Hello")
    assert masker.mask(written(case)) == streamed(masker, written(case)) == masked(case)


@pytest.mark.parametrize(
    "case",
    [
        "I'm logged in. Logged. You are logged out of v2, and I am concise.",
        "I am V2 certified. Prompt 2: see the answer. Sincerely,\nThe team",
        "Marvin Gaye sang. I'm ‹Marvin›.",
        "See ‹support-v2›. I am ‹Kestrel›.",
    ],
)
def test_a_name_that_a_person_gave_is_no_word_to_hide(case):
    model = Contestant("lab", "kestrel-2", name="kestrel-2")
    variants = [model.varied(Variant(name)) for name in ("v2", "concise", "prompt 2", "Marvin", "support-v2")]
    masker = masker_for(
        [*variants, Contestant.recorded("logged", "s"), Contestant.recorded("answer", "s")], []
    )

    assert masker.mask(written(case)) == streamed(masker, written(case)) == masked(case)
