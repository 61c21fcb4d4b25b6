"""The reports to a count or number, in ranges wide enough to show."""

from dataclasses import dataclass

import numpy as np

from sosie.disclosure.floors import FEW_PEOPLE
from sosie.survey.designs import Wave
from sosie.survey.estimates import QuestionEstimate
from sosie.survey.questions import Question

MAX_RANGES = 40


@dataclass(frozen=True)
class Range:
    """From `low` to `high`, both included."""

    low: float
    high: float
    share: float


def reported_ranges(question: Question, found: QuestionEstimate) -> list[Range]:
    """Each holds ten reports or more: under uniform noise, a lone extreme report is a truth."""
    grid, design = question.grid, question.design
    if not (grid and isinstance(design, Wave) and found.reported):
        return []
    counts = np.round(np.array(list(found.reported.values())) * found.answers)
    below, width = np.r_[0, np.cumsum(counts)], -(-design.reports // MAX_RANGES)
    edges = [0]
    for edge in range(width, design.reports, width):
        if min(below[edge] - below[edges[-1]], below[-1] - below[edge]) >= FEW_PEOPLE:
            edges.append(edge)
    edges.append(design.reports)
    lows = grid.at(np.array(edges[:-1]) - design.reach).round(grid.decimals)
    highs = grid.at(np.array(edges[1:]) - design.reach - 1).round(grid.decimals)
    shares = np.diff(below[edges]) / below[-1]
    return [Range(*row) for row in np.column_stack([lows, highs, shares]).tolist()]
