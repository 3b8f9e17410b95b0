"""The model on n-grams, and which encoder texts get. None of it needs a download."""

import numpy as np
import pytest

from forgetting.analysis.labels import ngrams
from forgetting.analysis.labels.ngrams import ngram_scores
from forgetting.config.specs import Survey
from forgetting.data.encoders.defaults import DEFAULTS, MULTILINGUAL, default_encoder, reason
from forgetting.data.sources import texts

SENTENCES = {
    "en": "My card has not arrived yet, and I ordered it over a week ago.",
    "de": "Meine Karte ist noch nicht angekommen, obwohl ich sie vor einer Woche bestellt habe.",
    "es": "Mi tarjeta todavia no ha llegado, aunque la pedimos hace una semana.",
    "ru": "Моя карта до сих пор не пришла, хотя я заказал её неделю назад.",
    "zh": "我一个星期前订的卡到现在还没有收到。",
}


def survey_of(lines):
    return Survey("text", (0,), len(lines), 0, 2, **texts.describe(lines))


@pytest.mark.parametrize("language", ["de", "es", "ru", "zh"])
def test_other_languages_get_the_multilingual_encoder(language):
    survey = survey_of([SENTENCES[language]] * 3)
    assert default_encoder(survey) == MULTILINGUAL
    assert reason(None, survey) == f"because the texts are not all in English ({language} 100%)"


@pytest.mark.parametrize(("german", "encoder"), [(20, DEFAULTS["text"]), (300, MULTILINGUAL)])
def test_a_mixed_set_goes_by_a_sample_from_all_of_it(german, encoder):
    lines = [SENTENCES["en"]] * (2000 - german) + [SENTENCES["de"]] * german
    assert default_encoder(survey_of(lines)) == encoder


def test_emoji_get_the_encoder_that_can_read_them():
    assert default_encoder(survey_of(["😀🎉", "😡", "👍👍👍"])) == MULTILINGUAL


def test_texts_in_no_language_get_the_faster_encoder():
    survey = survey_of(["", "12 345", "ok"])
    assert default_encoder(survey) == DEFAULTS["text"]
    assert reason("mine", survey).startswith("by your setting; no language")


def made_up(count, num_classes, alphabet="abcdefghijklmnop", space=" "):
    """Random words, of which one in each text gives its class."""
    rng, labels = np.random.default_rng(0), np.arange(count) % num_classes
    words = ["".join(rng.choice(list(alphabet), 4)) for _ in range(100)]
    rows = ([*rng.choice(words[num_classes:], 4), words[label]] for label in labels)
    return [space.join(rng.permutation(row)) for row in rows], labels


@pytest.mark.parametrize("num_classes", [2, 3])
@pytest.mark.parametrize("script", [(), ("天地人山水火木金土日月风云雨雪花", "")])
def test_n_grams_learn_with_and_without_spaces(num_classes, script):
    lines, labels = made_up(200, num_classes, *script)
    scores = ngram_scores(lines, labels[:150], np.arange(150) % 5, num_classes)
    is_right = scores.argmax(axis=1) == labels
    assert is_right[:150].mean() > 0.95 and is_right[150:].mean() > 0.95


@pytest.mark.parametrize("most_bytes", [10**6, 2000])
def test_no_label_of_a_fold_reaches_its_scores(monkeypatch, most_bytes):
    monkeypatch.setattr(ngrams, "MAX_BYTES", most_bytes)
    monkeypatch.setattr(ngrams, "ROWS_AT_ONCE", 50)
    (lines, labels), folds = made_up(200, 3), np.arange(200) // 50
    scores = ngram_scores(lines, labels, folds, 3)
    changed = ngram_scores(lines, np.where(folds == 1, (labels + 1) % 3, labels), folds, 3)
    np.testing.assert_allclose(changed[folds == 1], scores[folds == 1], atol=1e-5)
    assert np.abs(changed - scores)[folds != 1].max() > 0.1
    assert (scores.argmax(axis=1) == labels).mean() > 0.9


def test_a_class_that_a_fold_never_saw_is_not_its_answer():
    lines, labels = made_up(90, 3)
    folds = np.where(labels == 1, 0, np.arange(90) % 5)
    assert (ngram_scores(lines, labels, folds, 3)[folds == 0].argmax(axis=1) != 1).all()


@pytest.mark.parametrize("lines", [["", "", " ", ""], list("abcd"), ["a b", "a", "b", ""]])
@pytest.mark.parametrize("folds", [[0, 0, 1, 1], [0, 1, 0, 1]])
def test_too_little_text_is_no_error(lines, folds):
    scores = ngram_scores(lines, np.array([0, 1, 0, 1]), np.array(folds), 2)
    assert scores.shape == (4, 2) and np.isfinite(scores).all()
