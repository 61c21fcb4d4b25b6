"""What the figures mean for a release of the table, and which change is worth making first."""

from enum import StrEnum

from sosie.disclosure.floors import FEW_PEOPLE
from sosie.uniqueness.assessment import Assessment
from sosie.uniqueness.levers import Lever

NOTABLE = 0.01


class Finding(StrEnum):
    """The gravest that holds. None of them says that a table is anonymous."""

    IDENTIFIERS = "identifiers"
    SINGLED_OUT = "singled_out"
    FURTHER_COLUMN = "further_column"
    FEW = "few"


def finding(found: Assessment) -> Finding:
    if found.identifiers:
        return Finding.IDENTIFIERS
    if singles_out(found):
        return Finding.SINGLED_OUT
    return Finding.FURTHER_COLUMN if notable_further(found) else Finding.FEW


def singles_out(found: Assessment) -> bool:
    """Whether the known columns single out ten of the table's people, or one in a hundred."""
    return found.unique_rows >= FEW_PEOPLE or found.exposure.uniqueness.value >= NOTABLE


def notable_further(found: Assessment) -> list[Lever]:
    """The further columns that add ten of the table's people, or one in a hundred."""
    least = min(NOTABLE, FEW_PEOPLE / found.exposure.rows)
    now = found.exposure.uniqueness.value
    return [lever for lever in found.levers.further if lever.uniqueness - now >= least]


def remedies(found: Assessment) -> list[Lever]:
    """The coarsening and the removal that help most, each if it takes off a tenth of the share."""
    if not singles_out(found):
        return []
    ways = filter(None, (found.levers.coarsened, found.levers.without))
    best = (min(levers, key=lambda lever: lever.uniqueness) for levers in ways)
    return [lever for lever in best if lever.uniqueness <= 0.9 * found.exposure.uniqueness.value]
