import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.errors import ArenaError, InvalidInputError
from arena.providers.embedded import EmbeddedModels, LoadProgress
from arena.providers.embedded.models import threads_per_model
from arena.providers.embedded.progress import combine
from arena.providers.embedded.sources import parse_sources


def gguf_file(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"GGUF")
    return str(path)


def test_no_source_means_the_two_default_models():
    assert [(source.id, source.tier, source.max_output_tokens) for source in parse_sources([])] == [
        ("smollm2-135m", "haiku", 1024),
        ("smollm2-360m", "opus", 1024),
    ]


def test_a_default_model_can_be_named_beside_others():
    assert parse_sources(["huggingfacetb/smollm2-360m-instruct"]) == parse_sources([])[1:]


@pytest.mark.parametrize(
    ("text", "model_id", "selector"),
    [
        ("lab/Wren-1B-GGUF", "wren-1b", ""),
        (" lab/Wren-1B-GGUF:q4_k_m ", "wren-1b-q4_k_m", "Q4_K_M"),
        ("hf.co/lab/Wren-1B-GGUF:Q8_0", "wren-1b-q8_0", "Q8_0"),
        ("lab/Wren-1B-GGUF/wren.Q8_0.gguf", "wren.q8_0", "wren.Q8_0.gguf"),
        ("lab/Wren-1B-GGUF/f16/wren-00002-of-00003.gguf", "wren", "f16/wren-00001-of-00003.gguf"),
        ("https://huggingface.co/lab/Wren-1B-GGUF/resolve/main/w.gguf?download=true", "w", "w.gguf"),
    ],
)
def test_hugging_face_sources(text, model_id, selector):
    (source,) = parse_sources([text])
    assert (source.id, source.location, source.selector) == (model_id, "lab/Wren-1B-GGUF", selector)


def test_a_file_gets_an_id_that_is_safe_in_a_contestants_name(tmp_path):
    (source,) = parse_sources([gguf_file(tmp_path / "My Wren@high 模型.GGUF")])
    assert source.id == "my-wren-high-模型"


def test_files_of_the_same_name_get_ids_that_do_not_depend_on_order(tmp_path):
    files = [gguf_file(tmp_path / folder / "model.gguf") for folder in ("old", "new")]
    sources = parse_sources(files)
    assert len({source.id for source in sources}) == 2
    assert parse_sources(files[::-1]) == sources[::-1]


def test_a_file_named_twice_runs_once(tmp_path):
    assert len(parse_sources([gguf_file(tmp_path / "a.gguf"), "./a.gguf"])) == 1


def test_a_split_file_needs_all_its_parts_and_loads_from_the_first(tmp_path):
    second = gguf_file(tmp_path / "wren-00002-of-00002.gguf")
    with pytest.raises(InvalidInputError, match="wren-00001-of-00002"):
        parse_sources([second])
    first = gguf_file(tmp_path / "wren-00001-of-00002.gguf")
    assert [(source.id, source.location) for source in parse_sources([second])] == [("wren", first)]


@pytest.mark.parametrize("text", ["a.gguf", "typo/a.gguf", "models/new/a.gguf", "models", "~/no/a.gguf"])
def test_a_missing_file_is_refused_and_not_taken_for_a_repository(tmp_path, text):
    (tmp_path / "models").mkdir()
    with pytest.raises(InvalidInputError, match="There is no file at"):
        EmbeddedModels([text])


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "page.gguf").write_text("<html>")
    with pytest.raises(InvalidInputError, match="not a GGUF file"):
        EmbeddedModels(["page.gguf"])


@given(st.text() | st.text("ab/:.~-", max_size=12).map(lambda text: text + ".gguf") | st.just("a" * 999))
@pytest.mark.slow
def test_any_text_is_a_source_or_a_clear_error(text):
    try:
        (source,) = parse_sources([text])
    except InvalidInputError:
        return
    assert source.id
    assert not set(source.id) & set(":@/ ")


def test_nothing_is_listed_before_the_start():
    embedded = EmbeddedModels()
    assert (embedded.models(), embedded.progress().state) == ([], "idle")


def test_without_the_extra_start_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(ArenaError, match=r'pip install "\.\[local\]"'):
        EmbeddedModels().start()


def test_importing_loads_nothing_heavy():
    heavy = "{'numpy', 'gguf', 'huggingface_hub', 'xllamacpp'}"
    code = f"import sys, arena.providers.embedded; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_progress_is_the_earliest_stage_with_all_bytes():
    both = [("A", LoadProgress("converting", "", 10, 10)), ("B", LoadProgress("downloading", "", 5, 30))]
    assert combine(both) == LoadProgress("downloading", "Downloading B.", 15, 40)


@pytest.mark.parametrize(("cores", "models", "threads"), [(1, 2, 1), (8, 1, 4), (8, 4, 2), (96, 2, 8)])
def test_models_share_the_cores(cores, models, threads):
    assert threads_per_model(cores, models) == threads
