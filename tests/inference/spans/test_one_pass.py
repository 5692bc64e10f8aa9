import json
import random
import shutil

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from inference.encoders.backbones import load_backbone
from inference.errors import ModelError
from inference.spans import model_folder, word_scorer
from inference.spans.base import SplitText
from inference.spans.decoding import PAPER_LIMITS
from inference.spans.model_folder import SHIPPED
from inference.spans.one_pass import Tagger
from inference.spans.training import Example, TrainingProgress, TrainingSettings, train
from tests import tiny
from tests.inference.spans.test_masked import awkward_text


@pytest.fixture(scope="module")
def tagger(starter_folder):
    tagger = model_folder.load(starter_folder)
    tagger.bf16 = False
    return tagger


def whole(text):
    return SplitText(text, [(0, len(text))])


@settings(max_examples=25)
@given(st.lists(awkward_text, max_size=4))
def test_a_text_gets_the_same_spans_alone_as_in_company(tagger, texts):
    texts = [*map(whole, texts), SplitText("", [])]

    def places(found):
        return {key: [(span.start, span.end) for span in spans] for key, spans in found.spans.items()}

    alone = [places(tagger.find_spans([text], PAPER_LIMITS)[0]) for text in texts]
    assert [places(found) for found in tagger.find_spans(texts, PAPER_LIMITS)] == alone


def test_a_sentence_beyond_the_window_is_read_to_its_end(tagger):
    text = "zinc " + "the trial was small " * 40 + "honey"
    (found,) = tagger.find_spans([whole(text)], PAPER_LIMITS)
    assert [text[span.start : span.end] for span in found.spans["intervention"]] == ["zinc", "honey"]


def test_a_model_stored_as_differences_is_small_and_reads_as_before(tagger, backbone, tmp_path):
    model_folder.save(tagger, tmp_path, {"backbone": backbone}, only_differences=True)
    again = model_folder.load(tmp_path)
    for before, after in zip(tagger.encoder.parameters(), again.encoder.parameters(), strict=True):
        assert torch.allclose(before, after, atol=1e-3)
    assert not (tmp_path / "model.safetensors").exists()


def test_the_shipped_starter_is_small_and_says_what_it_saw():
    card = json.loads((SHIPPED / "picolight.json").read_text())
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) <= 15e6
    assert (card["saw_span_labels"], card["knows_spans"]) == (True, tiny.STARTER_KNOWS)
    assert "EBM-NLP" in card["credit"]


def test_an_early_bert_upload_with_no_model_type_loads(backbone, tmp_path):
    config = shutil.copytree(backbone, tmp_path / "early") / "config.json"
    config.write_text(
        json.dumps({k: v for k, v in json.loads(config.read_text()).items() if k != "model_type"})
    )
    assert Tagger(*load_backbone(str(config.parent)), ["one"]).max_pieces == 32


@pytest.mark.parametrize("method", ["one-pass", "masked"])
def test_running_out_of_memory_shrinks_the_passes_and_then_says_so(backbone, monkeypatch, method):
    real, room = torch.nn.Embedding.forward, 50

    def cramped(layer, pieces):
        if pieces.numel() > room:
            raise torch.OutOfMemoryError
        return real(layer, pieces)

    monkeypatch.setattr(torch.nn.Embedding, "forward", cramped)
    texts = [text for number in range(10) for text in tiny.abstract(number)]
    examples = [Example(text, {"outcome": bool(tiny.cue_spans(text, "outcome"))}) for text in texts]
    arguments = examples, examples, ["outcome"], TrainingSettings(backbone, 12, 0, method), TrainingProgress()
    trained = train(*arguments)
    assert (trained.model.pieces_per_pass, trained.facts["scores"]["outcome"]["f1"] > 0.8) == (32, True)
    room = 1
    with pytest.raises(ModelError, match="too little free memory"):
        train(*arguments)


def test_passes_grow_back_once_memory_is_free(starter_folder):
    tagger = model_folder.load(starter_folder)
    usual = tagger.pieces_per_pass
    tagger.pieces_per_pass //= 4
    sizes = []
    for _ in range(3):
        tagger.find_spans([whole("zinc")], PAPER_LIMITS)
        sizes.append(tagger.pieces_per_pass)
    assert sizes == [usual // 2, usual, usual]


def test_scoring_words_survives_running_out_of_memory(tagger, monkeypatch):
    real = word_scorer.WordScorer.forward

    def cramped(scorer, words):
        if not scorer.training and words.numel() > 50:
            raise torch.OutOfMemoryError
        return real(scorer, words)

    monkeypatch.setattr(word_scorer.WordScorer, "forward", cramped)
    monkeypatch.setattr(word_scorer, "MIN_STEPS", 1)
    sentences = tagger.split(tiny.abstract(0) * 4)
    scored = word_scorer.word_probabilities(
        Tagger.copy_of(tagger, ["outcome"]),
        sentences,
        torch.ones(len(sentences), 1),
        random.Random(0),
        TrainingProgress(),
    )
    assert [len(own) for own in scored] == [len(sentence.words) for sentence in sentences]


def test_a_full_gpu_is_not_blamed_on_the_model_folder(starter_folder, monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(Tagger, "to", full)
    with pytest.raises(ModelError, match=r"^The GPU has too little free memory"):
        model_folder.load(starter_folder)
