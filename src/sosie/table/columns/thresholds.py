"""The thresholds by which every part of sosie judges a column: how much evidence a pattern needs,
and how many values are few. Privacy has its own `FLOORS`."""

import math

NEARLY_ALL = 0.9
"""The share that must fit a pattern. A judgement, which leaves room for slips and fillers."""
LEAST_COUNT = 10
"""The fewest values or pairs that can show a pattern: the usual rule for an expected count."""
BY_CHANCE = 1e-5
"""The level of each test. A table of 100 columns then has a false alarm once in 1,000 times."""
CERTAIN = -math.log(BY_CHANCE)
"""If so many ties are expected, a Poisson count of none is significant at that level."""
FEW_LEVELS = 10
"""Up to so many distinct numbers may be codes or grades, such as a rating from 1 to 10."""
LONGEST_SCALE = 12
"""Up to this many different values are a scale, such as 0 to 10 and "don't know", or the months."""
MOST_LABELS = 12
"""So many of a column's labels get an indicator each. A judgement: rarer ones add more noise than
signal, and a column with more names clusters, such as schools."""
SPIKE = 0.1
"""A value of a measure that this share of the people hold, such as an income of 0, is a state of
its own. A judgement: it then fills a decile."""
