"""A question's design as JSON. The page draws from it, and the answers file pins it."""

from typing import Any

from sosie.survey.designs import Subset, Wave
from sosie.survey.questions import Question


def rule(question: Question) -> dict[str, Any]:
    """Weights are texts, since JavaScript's numbers lose digits."""
    design = question.design
    if isinstance(design, Subset):
        weights = _texts(design.odds[0], sum(design.odds))
        return {"type": "subset", "labels": design.labels, "size": design.size, "own": weights}
    if isinstance(design, Wave):
        assert question.grid is not None
        return {
            "type": "wave",
            "low": float(question.grid.low),
            "step": float(question.grid.step),
            "points": design.points,
            "reach": design.reach,
            "near": _texts(design.window * design.inside, design.total),
        }
    arms = [[_texts(*p.as_integer_ratio()) for p in arm.yes] for arm in question.binaries]
    return {"type": "binary", "arms": arms}


def _texts(favourable: int, total: int) -> list[str]:
    return [str(favourable), str(total)]
