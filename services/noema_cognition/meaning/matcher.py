import asyncio
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache

from noema_cognition.decider.conversation.matching import Matching
from noema_cognition.meaning.classifier import MASK, NONE, Classifier, examples, plain, words_of
from noema_cognition.recall.encoder import Encoder
from noema_core.base.errors import Unavailable
from noema_core.events.meaning import Match, MessageMatched

# A message waits for the model for this long after it began to load, and is then read without it.
_PATIENCE_S = 30
# As in mail-out, db_2, DiskFull and etcdNoLeader.
_SHAPED_LIKE_A_NAME = re.compile(
    r"(?<![\w./-])(?:[A-Za-z]\w*(?:[-_./]\w+)+|[A-Za-z][A-Za-z0-9]*[a-z][A-Z]\w*|[A-Z]{2,}[a-z]{2}\w*)"
)

_by_spelling = cache(Classifier)


class Matcher:
    """Performs the decider's matching of messages, by meaning once the model has loaded."""

    def __init__(self, encoder: Encoder | None = None) -> None:
        self._encoder = encoder
        self._fitting: asyncio.Task[Classifier | None] | None = None
        self._ready_by_s = 0.0
        # First come, first served, so that a hold and its lifting keep their order.
        self._turn = asyncio.Lock()

    def start(self) -> None:
        """Loads the model ahead of the first question, which should not wait for a download."""
        if self._encoder:
            self._ready_by_s = asyncio.get_running_loop().time() + _PATIENCE_S
            self._fitting = asyncio.create_task(self._fit(self._encoder))

    async def _fit(self, encoder: Encoder) -> Classifier | None:
        with suppress(Unavailable):
            if await encoder.loaded():
                sentences = (await asyncio.to_thread(examples)).sentences
                return await asyncio.to_thread(Classifier, await encoder.embed_all(sentences))
        return None

    async def _by_meaning(self) -> Classifier | None:
        if not (self._encoder and self._fitting):
            return None
        if self._fitting.done() and self._fitting.result() is None:
            # Nobody waits for this. The encoder limits how often a failed load is tried again.
            self._fitting = asyncio.create_task(self._fit(self._encoder))
        left_s = self._ready_by_s - asyncio.get_running_loop().time()
        await asyncio.wait([self._fitting], timeout=max(left_s, 0))
        return self._fitting.result() if self._fitting.done() else None

    async def __call__(self, job: Matching) -> MessageMatched:
        async with self._turn:
            classifier = await self._by_meaning()
            encoder = self._encoder if classifier else None
            matches = []
            for sentence in job.sentences:
                text, names = masked(sentence, job.known)
                vector = None
                with suppress(Unavailable):
                    vector = await encoder.embed(text, urgent=True) if encoder else None
                if classifier is None or vector is None:
                    classifier, encoder = _by_spelling(), None
                label, score = classifier.classify(text, vector)
                rare = (word for word in text.split() if not examples().is_common(word))
                match = Match(
                    sentence=sentence,
                    label=label,
                    score=score,
                    names=names,
                    guessed_names=() if names else examples().guess_names(text, label),
                    rare_words=tuple(dict.fromkeys(rare)),
                    exact=text in examples().labels,
                )
                matches += [match] * (label != NONE)
        model = encoder.name if encoder else None
        return MessageMatched(
            observation_id=job.observation_id, matches=tuple(matches), model=model
        )

    async def close(self) -> None:
        if self._fitting:
            self._fitting.cancel()
            await asyncio.wait([self._fitting])


def masked(sentence: str, known: Mapping[str, str]) -> tuple[str, tuple[str, ...]]:
    """Its plain form with names masked, and those names. `known` has them by their spelling."""
    shaped = {each.lower() for each in _SHAPED_LIKE_A_NAME.findall(sentence)}
    names = {each: each for each in shaped if not examples().counts[each]}
    # "The restart failed" makes "restart" a known subject, and it is still an ordinary word.
    names |= {k: v for k, v in known.items() if not all(map(examples().is_common, words_of(k)))}
    if not names:
        return plain(sentence), ()
    longest_first = "|".join(map(re.escape, sorted(names, key=lambda each: (-len(each), each))))
    pattern = re.compile(rf"(?<![\w-])(?:{longest_first})(?![\w-])")
    text = " ".join(sentence.lower().split())
    found = dict.fromkeys(names[each] for each in pattern.findall(text))
    return plain(pattern.sub(MASK, text)), tuple(found)
