import numpy as np
import pytest

from graphpalace import EmbedderError, InputError, Palace
from graphpalace.arrays import unit
from tests.fixtures.onnx_model import build_onnx_model, rows

POOLING, PROMPTS = "1_Pooling/config.json", "config_sentence_transformers.json"
CLS = {POOLING: {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}}
PROMPTED = {PROMPTS: {"prompts": {"query": "ask ", "passage": "tell "}}}
DENSE = {"modules.json": [{"type": f"sentence_transformers.models.{name}"} for name in ("Transformer", "Dense")]}


@pytest.fixture
def model(tmp_path):
    return lambda *files, **options: f"onnx:{build_onnx_model(tmp_path / 'model', *files, **options)}"


def vectors(embedder, text="red green", location=":memory:"):
    """As a document and as a question."""
    with Palace(location, embedder=embedder) as palace:
        return palace.embeddings.documents([text])[0], palace.embeddings.query(text)


def like(vector):
    return pytest.approx(unit(np.asarray(vector, np.float32)), abs=1e-5)


def mean(text):
    return like(rows(text).mean(axis=0))


@pytest.mark.parametrize(
    ("config", "pool"),
    [
        (CLS[POOLING], lambda tokens: tokens[0]),
        ({"pooling_mode_lasttoken": True}, lambda tokens: tokens[-1]),
        ({"pooling_mode": "max"}, lambda tokens: tokens.max(axis=0)),
        ({"pooling_mode": ["weightedmean"]}, lambda tokens: np.arange(1, len(tokens) + 1) @ tokens),
        ({"pooling_mode_mean_sqrt_len_tokens": True}, lambda tokens: tokens.mean(axis=0)),
    ],
)
def test_a_model_is_pooled_as_it_says_and_padding_is_left_out(model, config, pool, caplog):
    texts = ["red green " * 5, "red green " * 5 + "blue"]
    with Palace(":memory:", embedder=model({POOLING: config})) as palace:
        assert list(palace.embeddings.documents(texts)) == [like(pool(rows(f"[CLS] {t} [SEP]"))) for t in texts]
    assert not caplog.text


def test_a_model_that_says_nothing_gets_the_mean_and_a_warning(model, caplog):
    assert vectors(model()) == (mean("[CLS] red green [SEP]"),) * 2
    assert "does not say how it pools" in caplog.text


@pytest.mark.parametrize(
    ("files", "document", "query"),
    [
        (PROMPTED, "[CLS] tell", "[CLS] ask"),
        ({PROMPTS: {"prompts": {"query": "ask ", "document": ""}}}, "[CLS]", "[CLS] ask"),
        ({PROMPTS: {"prompts": {"any": "tell "}, "default_prompt_name": "any"}}, "[CLS] tell", "[CLS] tell"),
        ({**PROMPTED, POOLING: {"include_prompt": False}}, "", ""),
    ],
)
def test_a_models_prompts_are_used_in_every_session(model, path, files, document, query):
    expected = mean(f"{document} red green [SEP]"), mean(f"{query} red green [SEP]")
    assert vectors(model(files), location=path) == expected
    assert vectors(None, location=path) == expected


def test_each_piece_of_a_long_text_fits_the_models_window_and_has_the_prompt(model):
    embedder = model({**PROMPTED, "sentence_bert_config.json": {"max_seq_length": 5}})
    assert vectors(embedder, "red green blue")[0] == mean("[CLS] tell red green [SEP] [CLS] tell blue [SEP]")
    with pytest.raises(EmbedderError, match="prompt fills all 5"):
        vectors(f"{embedder}?document=tell+tell+tell+")


def test_options_override_the_files_and_are_recorded(model, path):
    embedder = model(CLS, weights="onnx/small.onnx") + "?file=onnx/small.onnx&pooling=mean&query=ask+&document=tell+"
    expected = mean("[CLS] tell red green [SEP]"), mean("[CLS] ask red green [SEP]")
    assert vectors(embedder, location=path) == expected
    assert vectors(None, location=path) == expected


def test_a_prompt_may_be_longer_than_a_files_name(model):
    assert vectors(f"{model()}?query={'ask+' * 70}")[1] == mean(f"[CLS] {'ask ' * 70} red green [SEP]")


@pytest.mark.parametrize(("options", "message"), [("prefix=a", "no option.*query"), ("pooling=first", "first.*cls")])
def test_a_mistyped_option(model, options, message):
    with pytest.raises(InputError, match=message):
        Palace(":memory:", embedder=f"{model()}?{options}")


@pytest.mark.parametrize(
    ("files", "extra_input", "message"),
    [
        (DENSE, None, "needs a Dense layer"),
        ({POOLING: {"pooling_mode": ["cls", "mean"]}}, None, "needs cls and mean pooling"),
        ({POOLING: "cls"}, None, "config.json is damaged"),
        ({}, "task_id", "needs the input task_id"),
    ],
)
def test_a_model_that_cannot_be_used_rightly_is_refused(model, files, extra_input, message):
    with pytest.raises(EmbedderError, match=message):
        vectors(model(files, extra_input=extra_input))


def test_further_layers_are_left_to_the_files_own_output(model):
    assert vectors(model(DENSE, pooled=True))[0] == like(rows("[CLS] red green [SEP]").min(axis=0))


def test_positions_are_given_to_a_model_that_asks(model):
    assert vectors(model(extra_input="position_ids"))[0] == like(rows("[CLS] red green [SEP]").mean(axis=0) + 1.5)


@pytest.mark.parametrize("files", [CLS, PROMPTED, DENSE])
def test_a_palace_that_was_embedded_by_the_plain_mean_goes_on_so(model, path, files):
    with Palace(path, embedder=model()) as palace:
        palace.add("red green")
    for embedder in (model(files), None):
        assert vectors(embedder, location=path) == (mean("[CLS] red green [SEP]"),) * 2


def test_reembed_moves_such_a_palace_to_the_models_own_way(model, path):
    with Palace(path, embedder=model()) as palace:
        palace.add("red green")
    embedder = model(PROMPTED)
    with Palace(path) as palace:
        assert palace.embeddings.matches(embedder)  # so the probes' tolerance alone would not tell them apart
        assert [palace.reembed(), palace.reembed(embedder), palace.reembed(embedder)] == [0, 1, 0]
    assert vectors(None, location=path) == (mean("[CLS] tell red green [SEP]"), mean("[CLS] ask red green [SEP]"))
