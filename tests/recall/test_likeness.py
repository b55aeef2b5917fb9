from tests.recall.shelf import MIND


async def groups(shelf, after_seq=0, most=100):
    found = await shelf.recall.alike(MIND, after_seq, most)
    return [[item["id"] for item in group] for group in found]


async def test_three_like_episodes_are_a_group_with_the_most_central_first(shelf):
    first = shelf.remember("The export job ran out of memory overnight")
    centre = shelf.remember("The export job ran out of memory")
    shelf.remember("Lunch is at noon")
    assert await groups(shelf) == []
    last = shelf.remember("Sadly the export job ran out of memory")
    assert await groups(shelf) == [[centre, first, last]]


async def test_only_new_active_episodes_are_grouped(shelf):
    ids = [shelf.remember("The export job failed") for _ in range(5)]
    shelf.remember("The export job failed", kind="semantic")
    shelf.end(ids[4])
    assert await groups(shelf) == [ids[:4]]
    assert await groups(shelf, most=3) == await groups(shelf, after_seq=1) == [ids[1:4]]
    assert await groups(shelf, after_seq=2) == await groups(shelf, after_seq=99) == []


async def test_a_dream_pairs_what_is_similar_but_neither_the_same_nor_in_one_thread(shelf):
    assert await shelf.recall.dream_pairs(MIND, 1, 5) == []
    wanted = [shelf.remember(f"The {host} disk filled up with logs") for host in ("mail", "web")]
    for text in ("Certificates expire on Friday", "Certificates expire in June"):
        shelf.remember(text, thread="t")
        shelf.remember("Lunch is at noon")
    ((first, second, likeness),) = await shelf.recall.dream_pairs(MIND, 1, 5)
    assert [first["id"], second["id"]] == wanted
    assert 0 < likeness < 1


async def test_a_seed_decides_the_dream(shelf):
    for number in range(400):
        shelf.remember(f"Pump {number} leaks")
    first, again, other = [await shelf.recall.dream_pairs(MIND, seed, 3) for seed in (1, 1, 2)]
    assert first == again != other
