"""However sure a model sounds, its reply says how firmly the mind holds what it speaks of."""

import pytest

from tests.support.models import citing, ids_in, stating, with_a_model

SURE = "Checkout is definitely down."
MODELS = {"respond": "wordsmith"}


@pytest.mark.parametrize("cited", [0, -1], ids=["the belief", "the memory"])
@pytest.mark.parametrize(
    ("trust", "standing"),
    [
        ("low", "tentative, 0.53, from low-trust sources only"),
        ("user", "tentative, 0.59, from ann"),
    ],
)
@with_a_model
async def test_a_belief_not_firmly_held_comes_with_its_standing(
    minds, model, trust, standing, cited
):
    await minds.configure(models=MODELS)
    await minds.say("checkout is down", trust=trust, channel="fact")
    model.otherwise = lambda request: stating(f"Definitely. [{ids_in(request)[cited]}]")

    reply = await minds.say("Is checkout down?")

    assert reply["text"].splitlines() == [
        "Definitely.",
        f"On record: I believe \u201ccheckout is down\u201d ({standing}).",
    ]
    assert {"kind": "belief", "id": (await minds.only("beliefs"))["id"]} in reply["cites"]


@with_a_model
async def test_a_firm_belief_needs_no_hedge_and_lends_none_of_its_firmness(minds, model):
    await minds.configure(models=MODELS)
    await minds.state("checkout", "is", "down", trust="low")
    for speaker in ("ann", "bob"):
        await minds.state("checkout", "uses", "postgres", speaker)
    model.script(citing("It uses postgres."), citing(SURE))

    assert (await minds.say("What do you know about checkout?"))["text"] == "It uses postgres."
    assert (await minds.say("What do you know about checkout?"))["text"].endswith(
        "(tentative, 0.53, from low-trust sources only)."
    )


@with_a_model
async def test_a_low_trust_memory_that_made_no_belief_is_still_called_so(minds, model):
    await minds.configure(models=MODELS)
    await minds.say("Checkout outage, Tuesday.", trust="low", channel="fact")
    model.otherwise = citing(SURE)

    reply = await minds.say("What do you remember about the checkout outage?")

    assert reply["text"] == f"{SURE}\nOn record: this draws on low-trust text."
