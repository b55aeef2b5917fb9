"""Matching by meaning with the default embedding model, for tests that run in memory."""

import functools

import pytest

from noema_cognition.meaning.classifier import Classifier, examples, plain
from noema_cognition.recall.model import EmbeddingModel, fetch
from noema_cognition.settings import EmbeddingSettings

DEFAULT = EmbeddingSettings.model_fields["embedding_model"].default


@functools.cache
def _fitted():
    try:
        files = fetch(DEFAULT)
    except Exception as error:
        pytest.skip(f"{DEFAULT} cannot be downloaded: {error}")
    model = EmbeddingModel(*files)
    return model, Classifier(model.embed(examples().sentences))


def label_by_meaning(sentence):
    """The label of a sentence whose names are already X. The first call takes a few seconds."""
    model, classifier = _fitted()
    return classifier.classify(sentence, model.embed([plain(sentence)])[0])[0]
