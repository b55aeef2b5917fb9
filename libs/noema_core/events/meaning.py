"""What a message was taken to mean, by its likeness to labelled examples."""

from noema_core.base.sealing import SealedText
from noema_core.base.values import Value
from noema_core.events.attention import CognitionEvent


class Match(Value):
    """A sentence, and the label of the examples that it is most like."""

    sentence: SealedText
    label: str
    # From 0 to 1.
    score: float
    # The names in it, in order and in their normal form.
    names: tuple[SealedText, ...] = ()
    # Words that the mind does not know, in a place where the examples have a name.
    guessed_names: tuple[SealedText, ...] = ()
    # Its other words that few examples have or none. They may name something too.
    rare_words: tuple[SealedText, ...] = ()
    # Whether it is one of the examples, names aside.
    exact: bool = False


class MessageMatched(CognitionEvent, event="message_matched"):
    """A message's sentences were compared with the labelled examples."""

    observation_id: str
    # A sentence that is like none of them is left out.
    matches: tuple[Match, ...] = ()
    # The embedding model. None if only their spelling was compared.
    model: str | None = None

    def copies(self) -> list[str]:
        return [self.observation_id]

    def summary(self) -> str:
        return f"Matched: {', '.join(each.label for each in self.matches) or 'nothing'}"
