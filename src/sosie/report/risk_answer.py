"""The answer that opens a risk report: what the figure means for a release, and what to do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sosie.phrases import listed
from sosie.report.wording import count, share_of
from sosie.uniqueness.assessment import NOTABLE, Assessment, RiskFinding
from sosie.uniqueness.scenarios import Scenario


@dataclass(frozen=True)
class Answer:
    """`headline`, `recipients`, `meaning` and `next_steps` are sentences; code reads the rest.

    `further_column` is the one that would single out most people if it were known too.
    """

    finding: RiskFinding
    headline: str
    recipients: str
    meaning: tuple[str, ...]
    next_steps: tuple[str, ...]
    identifiers: tuple[str, ...]
    further_column: Scenario | None

    def __str__(self) -> str:
        steps = (f"  {i}. {step}" for i, step in enumerate(self.next_steps, 1))
        return "\n".join(
            [self.headline, self.recipients, *self.meaning, "What to do next:", *steps]
        )


def answer_of(found: Assessment) -> Answer:
    return Answer(
        found.finding,
        _headline(found),
        _recipients(found),
        (*_on_known(found), _on_further(found), _on_identifiers(found.identifiers)),
        tuple(_next_steps(found)),
        found.identifiers,
        next(iter(found.scenarios.further), None),
    )


def _headline(found: Assessment) -> str:
    """Whether the rows may go out, and why."""
    match found.finding:
        case RiskFinding.IDENTIFIERS:
            what = "an identifier" if len(found.identifiers) == 1 else "identifiers"
            return f"Do not release this table as it is: it still holds {what}."
        case RiskFinding.SINGLED_OUT:
            people = count(max(found.unique_rows, 1))
            return f"Do not release this table: it would single out {people} of its people."
        case RiskFinding.MEMBERS:
            return (
                "Do not publish this table: whoever knows who is in it can single out "
                f"{count(found.exposure.alone)} of its people."
            )
        case RiskFinding.FURTHER_COLUMN:
            share = share_of(found.scenarios.further[0].uniqueness, found.exposure.rows)
            return f"Do not publish this table: one more known column would single out {share}."
        case RiskFinding.FEW:
            return (
                "This table may go to a trusted recipient, but not to the public: the known "
                "columns single out few people, if any."
            )


def _recipients(found: Assessment) -> str:
    """To whom the rows may go, once any identifiers are removed."""
    rows = "With identifiers removed, its rows" if found.identifiers else "Its rows"
    if found.singles_out:
        return f"{rows} should go only to somebody who may have them with the names."
    high = found.exposure.uniqueness.high
    doubt = f" So small a sample cannot rule out that over {NOTABLE:.0%} are unique even so."
    return (
        f"{rows} may go to colleagues or under contract, but only to somebody who can know no more "
        f"of a person than {listed(map(repr, found.exposure.known))}"
        f"{', and cannot know who is in the table' * found.singles_out_members}. "
        f"The public may know more.{doubt * (high > NOTABLE and not found.exposure.is_exact)}"
    )


def _on_known(found: Assessment) -> Iterator[str]:
    exposure = found.exposure
    share, size = exposure.uniqueness, exposure.rows
    ends = dict.fromkeys(share_of(end, size) for end in (share.low, share.high))
    doubt = f"95% interval {' to '.join(ends)}" if len(ends) > 1 else "estimated"
    rows = count(found.unique_rows if exposure.is_exact else max(found.unique_rows, 1))
    yield (
        f"Someone who knows {listed(map(repr, exposure.known))} can single out "
        f"{share_of(share.value, size)} of the {exposure.population:,} people in the population "
        f"({'counted' if exposure.is_exact else doubt}), and {rows} of those in this table."
    )
    right = share_of(exposure.correctness, size)
    match = f"A row that matches is the right person {right} of the time."
    if exposure.alone and not exposure.is_exact:
        match += (
            f" Someone who also knows who is in the table finds {count(exposure.alone)} people."
        )
    yield match


def _on_further(found: Assessment) -> str:
    if not found.scenarios.further:
        return "No further column was found that would raise the share."
    first, *rest = found.scenarios.further
    size = found.exposure.rows
    others = ", ".join(f"{x.column!r}: {share_of(x.uniqueness, size)}" for x in rest)
    return (
        f"The further column that would change it most is {first.column!r}: known too, it takes "
        f"the share to {share_of(first.uniqueness, size)}{f' ({others})' if others else ''}."
    )


def _on_identifiers(names: Sequence[str]) -> str:
    if not names:
        return "No column looks like an identifier, such as a name or a record number."
    return (
        f"Identifiers still in the table: {listed(map(repr, names))}. An identifier can "
        "lead straight to the person, whatever these figures say."
    )


def _next_steps(found: Assessment) -> Iterator[str]:
    if found.identifiers:
        yield f"Remove {listed(map(repr, found.identifiers))} from the file."
    if scenarios := found.remedies:
        ways = (
            (f"give {x.column!r} {x.how}" if x.how else f"drop {x.column!r}")
            + f" (leaves {share_of(x.uniqueness, found.exposure.rows)} unique)"
            for x in scenarios
        )
        yield f"Tell less: {', or '.join(ways)}. Then estimate the risk again."
    elif found.singles_out:
        yield "No single change helps much. Drop or coarsen several known columns, and try again."
    elif found.singles_out_members:
        yield (
            "Ask whether the recipient could know that somebody is in the table, as their "
            "relative, employer or doctor might. If so, estimate again with the table's own "
            "number of rows as the population, to see what to drop or coarsen."
        )
    if further := found.notable_further:
        yield (
            f"Ask whether a recipient could know {listed(map(repr, further), 'or')}, "
            "or any other column. "
            "If so, drop or coarsen it, and estimate again with what is left of it as known."
        )
    if found.finding_without_identifiers is RiskFinding.FEW:
        yield (
            "Check that the known columns are all that a recipient could know, since several "
            "further columns together single out more people than one."
        )
    if not found.singles_out:
        yield "Check that look-alikes do not all share a sensitive value, which would reveal it."
    yield (
        "To publish, or to keep the detail, synthesize a table and share that. If this one is "
        "synthetic already, these figures do not apply: only an audit can judge it."
    )
