"""How figures and terms are put in every report."""

import math

from sosie.attacks.findings import Privacy
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.rounding import to_tens
from sosie.options import Context

MOST_LINES = 16
"""Of one list in a summary. More would push the answer off a terminal of 24 lines."""
RECIPIENTS = {
    Context.OPEN: "anyone",
    Context.PARTNER: "a party under contract",
    Context.INTERNAL: "colleagues",
}

ATTACKS = {
    "membership": ("Membership", "Can someone tell whether a known person was in the real table?"),
    "singling_out": ("Singling out", "Can someone describe exactly one real person?"),
    "linkability": ("Linkability", "Can someone join two separate parts of a person’s record?"),
    "inference": ("Inference", "Can someone work out a hidden fact about a known person?"),
}

SEARCHES = {
    "copies": ("Copies", "Are the rows of unique real people in the table?"),
    "near_copies": ("Near-copies", "Do rows lie unusually close to one real person?"),
    "blatant_copies": ("Blatant copies", "Is anyone copied whom nobody else resembles?"),
    "exposed": ("Exposed people", "Is an attacker right about the people it is surest of?"),
    "avoided": ("Avoided people", "Does the table leave holes where real people are?"),
    "rare_labels": ("Rare labels", "Does it show labels that only a few real people hold?"),
    "rare_values": ("Rare values", "Does it show exact numbers that one person alone holds?"),
    "row_order": ("Row order", "Were any values left in their real rows?"),
    "identifiers": ("Identifiers", "Does it hold real names, addresses or record numbers?"),
}


def against(privacy: Privacy) -> str:
    """What follows a verdict that rests on an assumption, after a comma."""
    return f", against {privacy.assumption}" if privacy.assumption else ""


def count(people: int) -> str:
    """A number of real people, too rough to tell one of them.

    >>> [count(n) for n in (0, 9, 2139)]
    ['none', 'fewer than ten', 'about 2,140']
    """
    if people < FLOORS.show:
        return "fewer than ten" if people else "none"
    return f"about {to_tens(people):,}"


def figure(value: float | None, decimals: int | None = 3) -> str:
    """With `decimals` None, five significant digits at most.

    >>> figure(-0.0001), figure(-0.25, 2), figure(None), figure(123456.0, None)
    ('0.000', '−0.25', '–', '123,460')
    """
    if value is None:
        return "–"
    text = f"{float(f'{value:.5g}'):z,.12g}" if decimals is None else f"{value:z.{decimals}f}"
    return text.replace("-", "−")


def decimals_for(width: float) -> int:
    """Enough decimals to show two digits of an interval so wide.

    >>> decimals_for(0.63), decimals_for(0.008), decimals_for(4500)
    (2, 4, 0)
    """
    return max(1 - math.floor(math.log10(width)), 0)


def percent(share: float | None) -> str:
    """
    >>> percent(0.304), percent(0.002), percent(None)
    ('30%', '<1%', '–')
    """
    if share is None:
        return "–"
    return "<1%" if 0 < share <= 0.005 else f"{share:.0%}"


def smallest_group(k_anonymity: int) -> str:
    """Any k-anonymity under the floor, but for 1, was rounded to 2."""
    return f"2 to {FLOORS.show - 1}" if k_anonymity == 2 else str(k_anonymity)


def match_chance(correctness: float, uniqueness: float) -> str:
    """For one person, whose group of 2 to 9 people is given as a group of two."""
    return "10% to 50%" if (correctness, uniqueness) == (0.5, 0) else percent(correctness)


def share_of(share: float, people: int) -> str:
    """A share that was counted or estimated on so many people. That of a few is given as a bound.

    >>> share_of(0.304, 1000), share_of(0.05, 100), share_of(0.002, 100), share_of(0.95, 100)
    ('30%', '<10%', '<1%', '>90%')
    """
    # Half a person at most is an estimate, and nobody's count.
    if 0 < min(share, 1 - share) <= min(0.5 / people, 0.005):
        return "<1%" if share < 0.5 else ">99%"
    few = max(math.ceil(100 * FLOORS.show / people), 1)
    if 0 < round(share * people, 6) < max(FLOORS.show, people / 200):
        return f"<{few}%"
    if 0 < round((1 - share) * people, 6) < max(FLOORS.show, people / 200):
        return f">{100 - few}%"
    return percent(share)
