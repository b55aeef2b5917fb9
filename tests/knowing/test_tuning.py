"""A mind file's own priors, weights and credibilities."""

import math

import pytest
from pydantic import ValidationError

from noema_cognition.decider.beliefs.score import assess
from noema_core.definition.mind_file import MindFile
from noema_core.definition.scoring import Priors, Scoring
from noema_core.definition.templates import completed
from noema_core.events.beliefs import LOW_TRUST_FAMILY, OWN_FAMILY
from tests.knowing.test_scores import piece
from tests.support.minds import in_memory

SCEPTICAL = {"priors": {"claim": 0.4}, "weights": {"plain": 0.5}, "credibility": {"user": 0.3}}


def file_with(scoring):
    return MindFile.model_validate({"configuration": {"scoring": scoring}})


def highest(section):
    schema = Scoring.model_fields[section].annotation.model_json_schema()
    return {name: field["maximum"] for name, field in schema["properties"].items()}


@in_memory
async def test_a_mind_scores_by_its_own_numbers_and_another_by_the_defaults(minds):
    await minds.configure(configuration={"scoring": SCEPTICAL})
    await minds.configure("plain")
    for mind in ("atlas", "plain"):
        await minds.say("The pump is failing.", mind=mind)

    for mind, prior, value in (("atlas", 0.4, 0.5 * 0.3), ("plain", 0.5, 0.6 * 0.7)):
        odds = prior / (1 - prior) * math.exp(1.5 * 0.6 * value)
        assert (await minds.only("beliefs", mind))["score"] == pytest.approx(odds / (1 + odds))
    assert (await minds.only("memories", kind="episodic"))["credibility"] == 0.3


@in_memory
async def test_old_evidence_keeps_its_weight_under_a_new_prior(minds):
    await minds.configure()
    await minds.say("The pump is failing.", "Ann")
    await minds.configure(configuration={"scoring": SCEPTICAL})
    await minds.say("The pump is failing.", "Bo")

    belief = await minds.only("beliefs")

    assert [each["weight"] for each in belief["evidence"]] == [0.6, 0.5]
    assert belief["breakdown"]["prior"] == 0.4


@pytest.mark.parametrize("kind", ["claim", "prediction", "assumption", "opinion", "hypothesis"])
def test_no_setting_lets_low_trust_alone_make_a_belief_likely(kind):
    # A perfect record doubles a source's credibility.
    credibility = 2 * highest("credibility")["low"]
    flood = [piece(LOW_TRUST_FAMILY, weight=1, credibility=credibility)] * 20

    assert assess(kind, flood, priors=Priors(**highest("priors"))).score < 0.7


def test_no_setting_lifts_a_dream_past_its_cap():
    weight, most = highest("weights")["dream"], highest("credibility")
    dreams = [
        piece(family, weight=weight, credibility=most[trust], derivation="dream")
        for family, trust in ((OWN_FAMILY, "operator"), (LOW_TRUST_FAMILY, "low"))
    ]

    assert assess("hypothesis", dreams, priors=Priors(**highest("priors"))).score <= 0.35


def test_a_number_out_of_bounds_is_refused_by_name():
    with pytest.raises(ValidationError, match=r"scoring\.credibility\.low"):
        file_with({"credibility": {"low": 0.9}})


def test_a_mind_that_sets_none_stores_none():
    assert "scoring" not in MindFile().model_dump()["configuration"]


def test_a_file_can_put_one_of_its_templates_numbers_back():
    file = file_with({"priors": {"claim": 0.5}})

    scoring = completed(file, file_with(SCEPTICAL), "atlas").configuration.scoring

    assert (scoring.priors.claim, scoring.weights.plain) == (0.5, 0.5)
