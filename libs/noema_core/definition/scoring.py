"""The numbers from which a belief's score is worked out.

The tighter bounds keep low trust alone from making a belief likely, and a dream under 0.35.
"""

from typing import Annotated

from pydantic import Field

from noema_core.values import Fraction, Trust, Written

Prior = Annotated[float, Field(ge=0.02, le=0.98)]
PriorOfWords = Annotated[float, Field(ge=0.02, le=0.55)]
Base = Annotated[float, Field(ge=0.05, le=0.99)]


class Priors(Written):
    fact: Prior = 0.80
    observation: Prior = 0.60
    memory: Prior = 0.60
    claim: PriorOfWords = 0.50
    belief: Prior = 0.50
    prediction: PriorOfWords = 0.50
    assumption: PriorOfWords = 0.40
    opinion: PriorOfWords = 0.40
    hypothesis: float = Field(default=0.25, ge=0.02, le=0.30)
    inference: Prior = 0.25

    def of(self, kind: str) -> float:
        return float(getattr(self, kind))


class EvidenceWeights(Written):
    direct: Fraction = 1.0
    plain: Fraction = 0.6
    hedged: Fraction = 0.3
    doubt: Fraction = 0.3
    confirmed_prediction: Fraction = 0.3
    refuted_prediction: Fraction = 0.5
    association: Fraction = 0.15
    dream: float = Field(default=0.1, ge=0, le=0.1)


class Credibility(Written):
    """By trust, before a source's reliability counts."""

    operator: Base = 0.95
    system: Base = 0.80
    user: Base = 0.70
    source: Base = 0.60
    low: float = Field(default=0.20, ge=0.05, le=0.20)

    def of(self, trust: Trust) -> float:
        return float(getattr(self, trust))


class Scoring(Written):
    priors: Priors = Priors()
    weights: EvidenceWeights = EvidenceWeights()
    credibility: Credibility = Credibility()
