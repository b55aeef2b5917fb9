"""The links that a mind records by itself."""

from tests.support.minds import in_memory


async def links(minds):
    found = await minds.items("relations")
    return {(each["source_id"], each["relation"], each["target_id"]) for each in found}


@in_memory
async def test_a_memory_is_linked_to_its_speaker_and_to_what_it_names(minds):
    await minds.configure()
    await minds.say("db-1 replicates to db-2.", "Mira")
    memory = (await minds.only("memories"))["id"]
    ids = {entity["name"]: entity["id"] for entity in await minds.items("entities")}
    mira, one, other = ids["Mira"], ids["db-1"], ids["db-2"]

    assert await links(minds) == {
        (memory, "asserted_by", mira),
        *((memory, "related_to", host) for host in (one, other)),
        *((host, "discussed_with", mira) for host in (one, other)),
        (one, "co_occurs_with", other),
        (other, "co_occurs_with", one),
    }


@in_memory
async def test_a_new_state_follows_the_one_that_it_replaced(minds):
    await minds.configure()
    await minds.say("Checkout is down.")
    await minds.wait("1m")
    await minds.say("Checkout is up.")
    old, new = await minds.only("beliefs", status="superseded"), await minds.only("beliefs")

    assert (new["id"], "follows", old["id"]) in await links(minds)
