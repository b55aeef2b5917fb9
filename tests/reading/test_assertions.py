import pytest

from noema_perception.decider.reading import read


def about(proposition, text):
    [found] = [a for a in read(text, "sam").assertions if a.proposition.lower() == proposition]
    return found


def propositions(text):
    return [a.proposition for a in read(text, "sam").assertions]


def test_a_plain_statement_is_the_speakers_word():
    found = about("the pump is failing", "The pump is failing.")
    assert (found.attributed_to, found.stance, found.firmness) == ("sam", "asserts", "plain")
    assert not any((found.negated, found.hypothetical, found.reported, found.quoted))


@pytest.mark.parametrize(
    ("text", "proposition"),
    [
        ("The pump is not failing", "the pump is failing"),
        ("the pump isnt failing", "the pump is failing"),
        ("the pump's not failing anymore", "the pump is failing"),
        ("the worker no longer uses redis", "the worker uses redis"),
        ("the worker doesn't use redis", "the worker uses redis"),
        ("the deploy didn't stop", "the deploy stopped"),
        ("checkout has no replicas", "checkout has replicas"),
        ("nobody owns refunds", "somebody owns refunds"),
        ("neither db-1 nor db-2 is down", "either db-1 or db-2 is down"),
    ],
)
def test_negation_is_lifted_out_of_the_proposition(text, proposition):
    found = about(proposition, text)
    assert (found.stance, found.negated) == ("asserts", True)


@pytest.mark.parametrize(
    "text",
    [
        "maybe checkout is down",
        "checkout is probably down",
        "checkout might be down",
        "checkout seems to be down",
        "looks like checkout is down",
        "I think checkout is down",
        "think checkout's down",
        "checkout is down, I think",
        "checkout is down I guess",
    ],
)
def test_a_hedge_is_lifted_out_of_the_proposition(text):
    found = about("checkout is down", text)
    assert (found.stance, found.firmness, found.attributed_to) == ("asserts", "hedged", "sam")


@pytest.mark.parametrize(
    ("text", "stance"),
    [
        ("I don't think it leaks", "doubts"),
        ("I, uh, I don't believe, you know, that it leaks", "doubts"),
        ("I don't think it leaks, do you?", "doubts"),
        ("I doubt it leaks", "doubts"),
        ("I'm not sure it leaks", "doubts"),
        ("I'm not saying it leaks", "doubts"),
        ("that doesn't mean it leaks", "doubts"),
        ("I don't know that it leaks", "doubts"),
        ("there is no evidence that it leaks", "doubts"),
        ("I don't doubt that it leaks", "asserts"),
        ("did she know it leaks?", "asserts"),
        ("he didn't notice that it leaks", "asserts"),
        ("if she had realised it leaks, she would have called", "asserts"),
        ("I can't believe it leaks", "asserts"),
        ("I had no idea it leaks", "asserts"),
        ("remember that it leaks", "asserts"),
        ("it's not true that it leaks", "denies"),
        ("Mira denies that it leaks", "denies"),
        ("do you think it leaks", "questions"),
        ("did Mira say it leaks?", "questions"),
        ("how do you know it leaks?", "questions"),
        ("I wonder whether it leaks", "questions"),
        ("suppose it leaks", "supposes"),
        ("let's say it leaks", "supposes"),
        ("what if it leaks", "questions"),
        ("it's a lie that it leaks", "denies"),
        ("I hope it leaks", "supposes"),
        ("I don't know if it leaks", "supposes"),
        ("Mira didn't say it leaks", "supposes"),
        ("if we find that it leaks, we will call", "supposes"),
    ],
)
def test_the_frame_sets_the_stance_of_its_clause(text, stance):
    found = about("it leaks", text)
    assert (found.stance, found.negated) == (stance, False)


@pytest.mark.parametrize(
    "text",
    [
        "Mira said the pump is failing",
        "Mira told me that the pump is failing",
        "Mira told Ben the pump is failing",
        "Mira thinks the pump is failing",
        "Ben said Mira said the pump is failing",
        "the pump is failing, Mira said",
        "the pump is failing, according to Mira",
        "per Mira, the pump is failing",
        "Mira said the valve is stuck and the pump is failing",
        "Mira said the valve is stuck. She says the pump is failing.",
    ],
)
def test_reported_speech_is_the_word_of_the_one_reported(text):
    found = about("the pump is failing", text)
    assert (found.attributed_to, found.reported, found.quoted) == ("Mira", True, False)


def test_a_frame_is_an_assertion_of_its_own_that_makes_no_claim():
    outer, inner = read("Mira said the pump is failing", "sam").assertions
    assert outer.proposition == "Mira said the pump is failing"
    assert (outer.attributed_to, outer.reported, outer.claim) == ("sam", False, None)
    assert inner.claim.subject == "pump"


def test_a_report_ends_where_the_speaker_objects():
    found = about("the valve is fine", "Mira said the pump is failing but the valve is fine")
    assert (found.attributed_to, found.reported) == ("sam", False)


@pytest.mark.parametrize(
    "reply",
    ["I disagree", "that's not true", "I don't know", "I'm not sure", "I was wrong", "I doubt it"],
)
def test_a_reply_before_a_comma_is_no_frame_for_what_follows(reply):
    assert about("the pump is fine", f"{reply}, the pump is fine").stance == "asserts"


def test_a_remark_between_commas_is_no_part_of_the_subject():
    assert propositions("The pump, which Mira installed, is failing") == ["The pump is failing"]


def test_words_put_in_the_minds_mouth_make_no_claim():
    assert about("checkout is down", "you said checkout is down").claim is None


@pytest.mark.parametrize(
    "text",
    [
        'Mira said "the pump is failing"',
        "Mira said 'the pump is failing'",
        '"The pump is failing," Mira said.',
        '"The pump is failing," said Mira.',
        'Mira wrote: "I am tired. The pump is failing."',
    ],
)
def test_a_quotation_is_marked_and_attributed(text):
    found = about("the pump is failing", text)
    assert (found.attributed_to, found.quoted) == ("Mira", True)


def test_a_quoted_value_does_not_make_a_quotation():
    assert not about("the primary is db-2", 'the primary is "db-2"').quoted


@pytest.mark.parametrize(
    "text",
    [
        "if the disk is full, the worker crashes",
        "if the disk is full then the worker crashes",
        "the worker crashes if the disk is full",
        "the worker crashes when the disk is full",
        "either the disk is full or the worker crashes",
    ],
)
def test_both_sides_of_a_condition_are_hypothetical(text):
    assert about("the disk is full", text).hypothetical
    assert about("the worker crashes", text).hypothetical


def test_what_holds_until_something_happens_is_not_hypothetical():
    assert not about("checkout is down", "checkout is down until we add disks").hypothetical


@pytest.mark.parametrize(
    "text",
    [
        "is checkout down",
        "atlas, is checkout down",
        "checkout is down?",
        "checkout is down, isn't it",
        "who owns refunds",
        "does the health check run hourly",
        "has the deploy finished",
        "any idea why",
        "how many replicas do we have",
    ],
)
def test_a_question_needs_no_question_mark(text):
    assert [a.stance for a in read(text, "sam").assertions] == ["questions"]


@pytest.mark.parametrize(
    "text",
    [
        "restart the worker",
        "restart failed pods",
        "please page Mira",
        "do not restart db-1",
        "let's roll back",
        "can you check the logs",
        "check error rates",
        "make sure the disk is empty",
        "if the disk is full restart the worker",
        "restart the worker unless checkout is up",
        "should the pump fail, call Mira",
        "if we have to fail over, page Mira",
        "tell me when it's back",
        "tell me if checkout goes down",
    ],
)
def test_an_order_is_a_request_in_the_speakers_words_and_no_assertion(text):
    reading = read(text + ".", "sam")
    assert (reading.requests, reading.assertions, reading.inquiries) == ((text,), (), ())


@pytest.mark.parametrize("opening", ["atlas, ", "@atlas ", "hey atlas: ", "atlas ", "ok so "])
def test_the_one_addressed_is_no_part_of_a_request(opening):
    assert read(opening + "restart the worker", "sam").requests == ("restart the worker",)


@pytest.mark.parametrize(
    "text",
    [
        "deploy failed",
        "load balancer returns errors",
        "restart is done",
        "restarted the worker",
        'Mira said "restart the worker"',
        "Mira said:\nrestart the worker",
        "> restart the worker",
        "```\nrestart the worker\n```",
        "restart the worker " + "and the queue " * 60 + "unless it is up",
    ],
)
def test_what_only_looks_like_an_order_is_no_request(text):
    assert read(text, "sam").requests == ()


@pytest.mark.parametrize("joint", [", ", " ", " so ", ". ", "\n"])
def test_a_statement_and_a_request_can_share_a_message(joint):
    reading = read(f"checkout is down{joint}restart it", "sam")
    assert [a.proposition for a in reading.assertions] == ["checkout is down"]
    assert reading.requests == ("restart it",)


def test_chat_is_read_as_it_is_typed():
    text = (
        "hey all :wave:\n- `db-1.eu.example.org` is **down** 🔥\n"
        "- the docs are at https://example.org/a?b=c.\nits bad, im on call\nthanks!"
    )
    assert propositions(text) == [
        "db-1.eu.example.org is down",
        "the docs are at https://example.org/a?b=c",
        "it is bad",
        "I am on call",
    ]


def test_a_wrapped_line_does_not_end_a_sentence():
    assert propositions("the primary is\ndb-2") == ["the primary is db-2"]


@pytest.mark.parametrize(
    "text",
    [
        "Der Server ist nicht erreichbar.",
        "de pomp is kapot",
        "el servidor está caído",
        "сервер не работает",
        "数据库坏了",
        "qwer zxcv asdf",
    ],
)
def test_what_cannot_be_read_is_kept_with_low_confidence_and_no_claim(text):
    reading = read(text, "sam")
    assert reading.confidence <= 0.3
    assert [a.claim for a in reading.assertions] == [None]


@pytest.mark.parametrize("text", ["Zoë owns the café", "Ana de Souza owns checkout"])
def test_a_foreign_name_does_not_make_a_sentence_foreign(text):
    assert read(text, "sam").confidence > 0.8
