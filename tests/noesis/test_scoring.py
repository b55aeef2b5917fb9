from dataclasses import astuple

import numpy as np
import pytest

import noesis
from noesis import PRISMBridge, SelfModel, eval_score, schedule_config


@pytest.mark.parametrize(
    ("task", "threshold", "max_tokens"),
    [
        ("", 0.80, 2048),
        ("word " * 25, 0.775, 2560),
        ("word " * 500, 0.75, 3072),
        ("why" + "?" * 9, 0.749, 3092),
        ("why? " * 60, 0.725, 3584),
    ],
)
def test_a_complex_task_gets_a_lower_threshold_and_more_tokens(task, threshold, max_tokens):
    schedule = schedule_config(task, SelfModel(), PRISMBridge())
    assert (schedule.threshold, schedule.max_tokens) == (pytest.approx(threshold), max_tokens)


@pytest.mark.parametrize(
    ("channels", "cap", "depth"), [(7, 16, 3), (8, 16, 4), (54, 16, 4), (55, 16, 5), (55, 2, 2)]
)
def test_wider_attention_gets_more_depth_up_to_the_cap(channels, cap, depth):
    model = SelfModel(attention_vector=np.ones(channels))
    assert schedule_config("Why?", model, PRISMBridge(max_depth=cap)).max_depth == depth


@pytest.mark.parametrize(
    ("words", "confidence", "state", "expected"),
    [
        (6, 0.9, {}, (0.96, 1.0, False, True)),
        (3, 0.9, {}, (0.66, 1.0, False, False)),
        (60, 0.7, {}, (0.88, 1.0, True, False)),
        (60, 0.7, {"metacognitive_depth": 3}, (0.88, 1.0, False, True)),
        (60, 0.7, {"coherence": 0.40}, (0.88, 0.40, False, True)),
    ],
)
def test_an_answer_is_scored_by_length_confidence_and_state(words, confidence, state, expected):
    score = eval_score("two words", "word " * words, confidence, SelfModel(**state))
    assert astuple(score) == pytest.approx(expected)


def test_an_empty_task_can_be_scored_under_either_name():
    assert noesis.evaluator.score is eval_score
    assert eval_score("", "", 0.5, SelfModel()).task_completion == pytest.approx(0.2)
