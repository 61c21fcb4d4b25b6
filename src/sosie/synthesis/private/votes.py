"""Under `--epsilon`, find how a column's cells are written without looking at any one of them.

Each person's cell votes for the *notation* that reads it, such as a number with a decimal comma or
a date with the month first, and the votes are counted with noise. Each count spends some privacy
budget. The common values, whose noisy counts are known already, vote for free.

A *shape* cuts a cell into pieces, as `120/80` into two numbers. It is found from the counts of
*masks*, which are texts without their digits, such as `#/#` or `# kg`.
"""

import datetime
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from sosie.arrays import Floats
from sosie.disclosure.floors import FLOORS
from sosie.synthesis.private.bins import Bins
from sosie.synthesis.private.budget import sigma_for
from sosie.synthesis.private.curator import Curator
from sosie.table.columns.choices import Choice
from sosie.table.columns.composite.shapes import Shape, Units
from sosie.table.columns.date_spelling import DateSpelling
from sosie.table.columns.dates import MONTH_NAMES, MONTH_SPELLINGS, month_words
from sosie.table.columns.masks import USUAL_MASKS, masks_of, shape_of_masks, spelling_of_masks
from sosie.table.columns.notations import (
    BALLOTS,
    CLOCK,
    DATES,
    DAYS,
    DIGITS,
    ISO,
    MONTHS,
    NUMBER,
    SHAPED,
    WORD,
    Ballot,
    Notation,
    Texts,
)
from sosie.table.columns.numbers import NumberSpelling, read_figures
from sosie.table.columns.schema import DAY, Kind
from sosie.table.columns.thresholds import LONGEST_SCALE


@dataclass(frozen=True)
class CommonValues:
    """The values of a column that survived, their noisy counts, and the noise on each."""

    name: str
    choice: Choice
    counts: dict[str, float]
    sigma: float
    covers_everybody: bool
    """Whether they account for everybody, as far as the noise can tell."""
    shape: Shape | None = None
    """The shape whose main piece is read, if the column was cut."""

    @cached_property
    def texts(self) -> Texts:
        texts = Texts(list(self.counts))
        return texts.cut(self.shape)[0] if self.shape else texts

    @property
    def people(self) -> Floats:
        return np.array(list(self.counts.values()))


def detectable(sigmas: float, sigma: float) -> float:
    """The noisy count that is so many standard deviations, and never that of a few people."""
    return max(sigmas * sigma, FLOORS.show)


class NotationVotes:
    """The votes of one column. They take three noisy counts at most, each for the budget `cost`.

    `unit` is a currency that earlier votes found around the numbers.
    """

    def __init__(
        self,
        curator: Curator,
        common: CommonValues,
        cost: Fraction,
        unit: tuple[str, str] | None = None,
    ) -> None:
        self._unit = unit or ("", "")
        self._curator, self._common, self._cost = curator, common, cost
        self._known, self._families = Bins(tuple(common.counts)), _families(common.choice)
        self._sure = detectable(4, sigma_for(cost))
        votes = np.zeros(WORD + 1)
        if not common.covers_everybody:
            votes = curator.count_notations(common.name, self._families, self._known, cost)
        votes[votes < self._sure] = 0
        self.others = float(votes[SHAPED:].sum())
        """The people with a rare text that is no number or date."""
        self.has_rest = bool(votes[:SHAPED].any())
        """Whether there are people with a rare number or date."""
        self._has_shaped_rest = bool(votes[SHAPED])
        ballots = common.texts.ballots(self._families)
        self._shaped = np.count_nonzero(ballots == SHAPED)
        np.add.at(votes, ballots, np.maximum(common.people, 1))
        counted = zip(BALLOTS, votes[:SHAPED], strict=True)
        self._votes = {ballot: n for ballot, n in counted if n and ballot.family in self._families}
        self._totals = Counter[str]()
        for ballot, n in self._votes.items():
            self._totals[ballot.family] += n

    def shape(self) -> Shape | None:
        """The shape that more people have than any plain number or date.

        Common values alone are cut only where that loses nothing: into one piece, and if they are
        too many for a scale.
        """
        common, shaped = self._common, self._shaped
        if common.choice.labels is not None or not (shaped or self._has_shaped_rest):
            return None
        shape, people = shape_of_masks(self._masks)
        if shape is None or people <= max(self._totals.values(), default=0):
            return None
        if currency_of(shape):
            return shape
        names = {common.name + piece.ending for piece in shape.pieces[1:]}
        if common.choice.parts is False or names & set(self._curator.header.columns):
            return None
        return shape if self._has_shaped_rest or (shaped > LONGEST_SCALE and not names) else None

    def notation(self) -> Notation | None:
        """The finest notation with votes, in the family that has most. None for labels."""
        choice = self._common.choice
        if not self._votes:
            return _declared_notation(choice)
        family = self._totals.most_common(1)[0][0]
        if family != NUMBER and self._shaped and not self.has_rest:
            # Beside `1:160`, the value `1:20` is no time of day. As labels, both keep their texts.
            return None
        votes = {ballot: n for ballot, n in self._votes.items() if ballot.family == family}
        is_second = self._is_second(family, votes)
        if family != NUMBER:
            notation = Notation(family, min(ballot.step for ballot in votes), is_second)
            return replace(notation, spelling=self._date_spelling(notation))
        steps = [ballot.step for ballot in votes if ballot.is_sure or ballot.is_second == is_second]
        step = 1.0 if choice.kind is Kind.WHOLE else min(steps, default=1.0)
        cents = 2 * (step == 0.01 and self._common.shape is not None)
        spelling = NumberSpelling("," if is_second else ".", cents, "", *self._unit)
        return Notation(NUMBER, step, is_second, spelling)

    def _is_second(self, family: str, votes: Mapping[Ballot, float]) -> bool:
        """Whether numbers have a decimal comma, or dates the month first. The texts that can be
        read in only one way decide, or else the options, or else the file's separator."""
        lead = sum(n if b.is_second else -n for b, n in votes.items() if b.is_sure)
        options = self._curator.options
        if lead:
            return bool(lead > 0)
        if family != NUMBER:
            return options.date_order == "month-first"
        if options.decimal:
            return options.decimal == ","
        return self._curator.header.separator == ";" and any(b.is_second for b in votes)

    def _date_spelling(self, notation: Notation) -> DateSpelling:
        family = notation.family
        if family in DIGITS:
            return DateSpelling("%m%d%Y" if family == "%d%m%Y" and notation.is_second else family)
        day = DateSpelling({CLOCK: "", MONTHS: "%Y-%m"}.get(family, ISO))
        if family in (DAYS, MONTHS):
            day = spelling_of_masks(self._masks, notation) or day
        clock = {60.0: "%H:%M", 1.0: "%H:%M:%S"}.get(notation.step, "")
        return DateSpelling(f"{day.pattern} {clock}".strip(), day.months and self._months())

    @cached_property
    def _masks(self) -> dict[str, float]:
        """The people with each mask. A bound such as `<0.5` is a word if it is common, and so is
        a text such as `3 or more`, whose mask has no other numbers."""
        common, masks = self._common, Counter[str]()
        if self.has_rest or self._has_shaped_rest:
            noisy = self._curator.common_masks(common.name, USUAL_MASKS, self._known, self._cost)
            masks.update({mask: n for mask, n in noisy.items() if mask and n >= self._sure})
        texts, own = common.texts, masks_of(common.texts)
        ballots, shared = texts.ballots(self._families), Counter(own)
        is_bound = (texts.unmarked.texts != texts.texts).to_numpy()
        for mask, ballot, bound, n in zip(own, ballots, is_bound, common.people, strict=True):
            is_usual = not bound and (mask in masks or shared[mask] > 2)
            if ballot < SHAPED or (ballot == SHAPED and is_usual):
                masks[mask] += max(n, 1)
        return dict(masks)

    def _months(self) -> tuple[str, ...]:
        """The names that most people use. A rarer language must lead by more than the noise."""
        common, people, sigma = self._common, dict.fromkeys(MONTH_NAMES, 0.0), 0.0
        if self.has_rest:
            noisy = self._curator.count_months(common.name, self._known, self._cost)
            people, sigma = dict(zip(MONTH_NAMES, noisy, strict=True)), sigma_for(self._cost)
        for word, n in zip(month_words(common.texts.texts), common.people, strict=True):
            people[word] = people.get(word, 0) + n
        best = MONTH_SPELLINGS[0]
        for names in MONTH_SPELLINGS:
            lead = sum(people[name] for name in names) - sum(people[name] for name in best)
            if lead > 2 * sigma * len(set(names) ^ set(best)) ** 0.5 and set(names) != set(best):
                best = names
        return best


def currency_of(shape: Shape) -> tuple[str, str] | None:
    """The shape's one unit, if a plain number may have it, as with `$5` or `12%`."""
    units = [unit for unit in shape.units if any(unit)] if isinstance(shape, Units) else []
    is_plain = len(units) == 1 and read_figures(Texts(["1".join(units[0])]).texts).readable[0]
    return units[0] if is_plain else None


def _families(choice: Choice) -> tuple[str, ...]:
    """What the column's cells may be read as, besides words."""
    bound = choice.max if choice.min is None else choice.min
    if choice.kind is Kind.LABEL:
        return ()
    if choice.labels is not None:
        are_whole = all(re.fullmatch("0|-?[1-9][0-9]*|", label) for label in choice.labels)
        return (NUMBER,) if are_whole else ()
    if choice.kind is Kind.DATE or isinstance(bound, datetime.date):
        return DATES
    return (NUMBER,) if choice.kind or bound is not None else (*DATES, NUMBER)


def _declared_notation(choice: Choice) -> Notation | None:
    """Where no vote survived, bounds in the schema still make a column of numbers or dates."""
    if choice.min is None and choice.max is None:
        return None
    if NUMBER not in _families(choice):
        return Notation(ISO, DAY, spelling=DateSpelling(ISO))
    whole = all(isinstance(bound, int | None) for bound in (choice.min, choice.max))
    return Notation(NUMBER, 1.0 if choice.kind is Kind.WHOLE or whole else 0.01)
