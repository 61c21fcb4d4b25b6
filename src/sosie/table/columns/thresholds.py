"""How much evidence the judgements about a column ask for. Privacy has its own `FLOORS`."""

import math

NEARLY_ALL = 0.9
"""The share that must fit a pattern. A judgement, which leaves room for slips and fillers."""
LEAST_COUNT = 10
"""The fewest values or pairs that can show a pattern: the usual rule for an expected count."""
BY_CHANCE = 1e-5
"""The level of each test. A table of 100 columns then has a false alarm once in 1,000 times."""
CERTAIN = -math.log(BY_CHANCE)
"""If so many ties are expected, a Poisson count of none is significant at that level."""
