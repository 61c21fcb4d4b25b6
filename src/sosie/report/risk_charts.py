"""The bars of a risk report. Each is drawn from its figure as shown, and so tells no more."""

from dataclasses import dataclass

from sosie.disclosure.floors import FLOORS
from sosie.disclosure.rounding import to_tens
from sosie.report.wording import count, share_of
from sosie.uniqueness.assessment import Assessment

SLIVER = "2"
"""In pixels, for a figure that is only known to be small."""


@dataclass(frozen=True)
class Bar:
    """A change that leaves the figure as it is shown `is_idle`, and is named without a bar."""

    name: str
    text: str
    width: str
    is_worse: bool = False
    is_idle: bool = False


def present_bar(found: Assessment) -> Bar:
    return _share_bar(found, ", ".join(found.exposure.known), found.exposure.uniqueness.value)


def scenario_bars(found: Assessment) -> dict[str, list[Bar]]:
    """The share of unique people after each single change, under a title for its kind."""
    scenarios = found.scenarios
    return {
        "If one more column is known": [
            _share_bar(found, f"with {x.column} too", x.uniqueness) for x in scenarios.further
        ],
        "If one column is dropped": [
            _share_bar(found, f"without {x.column}", x.uniqueness) for x in scenarios.without
        ],
        "If one column is made coarser": [
            _share_bar(found, f"{x.column} {x.how}", x.uniqueness) for x in scenarios.coarsened
        ],
        "If the population has another size": [
            _share_bar(found, f"among {size:,}", share.value)
            for size, share in found.by_population.items()
            if size != found.exposure.population
        ],
    }


def crowd_bars(found: Assessment) -> list[Bar]:
    crowds = found.crowds
    starts, longest, bars = list(crowds), max(to_tens(max(crowds.values())), 1), []
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        rows = crowds[start]
        name = f"{start} to {end - 1} people" if end else f"{start} or more"
        name = "Alone" if start == 1 else name
        width = SLIVER if 0 < rows < FLOORS.show else f"{to_tens(rows) / longest:.1%}"
        bars.append(Bar(name, count(rows), width, start < FLOORS.show))
    return bars


def _share_bar(found: Assessment, name: str, share: float) -> Bar:
    present = found.exposure.uniqueness.value
    text, now = (share_of(x, found.exposure.rows) for x in (share, present))
    width = SLIVER if text.startswith("<") else text.lstrip(">")
    is_idle = text == now or (text == "0%" and now.startswith("<"))
    return Bar(name, text, width, share > present, is_idle)
