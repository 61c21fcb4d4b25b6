"""What to do when an audit does not pass, and what that costs."""

import math
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from sosie.attacks.findings import Judgement, Privacy, Verdict
from sosie.disclosure.rounding import to_tens
from sosie.fidelity.usefulness import Usefulness
from sosie.notes import Advice, Change, Note
from sosie.options import Context, Options, Words
from sosie.release.attempts import Attempt, narrowing
from sosie.release.choose_k import lacks_people, price
from sosie.release.cross_validation import is_sure
from sosie.release.job import Job
from sosie.report.next_step import NextStep
from sosie.report.wording import RECIPIENTS
from sosie.table.linked.inputs import paths_in

_FREE = "none in usefulness"
_UNMEASURED = "not measured yet; that run gives the new table's usefulness"
_SCHEMA = "schema.toml"


def after_synthesis(
    job: Job, chosen: Attempt, last: Attempt, usual_k: int, start: Words
) -> tuple[NextStep, ...]:
    """The ways out, the best first. A higher k is among them only if it was seen to help.

    `last` has the highest k that was tried, and `start` is the user's command up to its options.
    """
    takes_k = start[0] == "synthesize"
    if chosen.verdict is Verdict.PASS:
        return ()

    def again(**changes: object) -> Words:
        # A site chooses the number of rows itself.
        return (*start, *_flags(job, **changes, rows=job.rows if takes_k else None))

    def step(text: str, cost: str, **changes: object) -> NextStep:
        return NextStep(Advice(text, Change(text, changes)), again(**changes), cost)

    steps = []
    if not job.method_type.is_guarded:
        text = f"Use the default method, since the {job.method} method has no guards."
        steps.append(step(text, _UNMEASURED, method=None, k=None))
    elif takes_k and last.k > chosen.k and last.verdict is not chosen.verdict:
        cost = price(chosen, last)
        if last.verdict is Verdict.PASS and is_sure(last.privacy):
            steps.append(step(f"Raise k to {last.k}, which passed.", cost, k=last.k))
        elif job.k and last.verdict is not Verdict.FAIL:
            text = f"Let sosie choose k, since the verdict at {last.k} was {last.verdict}."
            steps.append(step(text, f"at that k, {cost}", k=None))
    if passed := narrower_pass(job, chosen.judged):
        anew = " This command makes and judges a new one."
        anew += " That may well be unclear, as this one only just passed." * (not is_sure(passed))
        steps.append(_share_with(passed.context, again(context=passed.context), anew))
    blamed = filter(None, map(chosen.real.behind, chosen.privacy.columns))
    if lacks_people(chosen.privacy):
        needed = _people_needed(chosen.privacy.public, chosen.real.rows)
        text = (
            f"Add people to the real table: a pass for {RECIPIENTS[job.recipients]} would take "
            f"roughly {needed:,} in all, since no setting can make up for so few."
        )
        steps.append(NextStep(text, (), _FREE))
    elif chosen.verdict is Verdict.FAIL and (column := next(blamed, None)):
        text = f'Leave out {column!r}: give it role = "drop" in the schema file'
        words = again()
        if not isinstance(job.schema, str | os.PathLike):
            text += f" that this command writes, then add --schema {_SCHEMA}"
            reading = Options(read=job.read).words()
            words = ("inspect", *job.files, "-o", _SCHEMA, *reading)
        end = "."
        if last.k > usual_k and last.verdict is Verdict.FAIL:
            end = f". A higher k does not help, as the table still fails at {last.k}."
        change = Change(f"Leave out {column!r}{end}", columns={column: {"role": "drop"}})
        steps.append(NextStep(Advice(text + end, change), words, "the table loses that column"))
    if job.keep and takes_k:
        text = "Drop --keep, since the table must follow every coefficient of a kept model."
        change = Change("Keep no model, since each coefficient is copied.", {"keep": None})
        steps.append(NextStep(Advice(text, change), again(keep=None), _UNMEASURED))
    is_searched_clean = all(c.verdict is not Verdict.FAIL for c in chosen.privacy.checks.values())
    if job.attacker_knows is None and is_searched_clean and job.method_type.is_guarded:
        text = "If an outsider can really know only a few columns, name them"
        said = Note("advice", f"{text} with --attacker-knows.", on_page=f"{text} in the settings.")
        steps.append(NextStep(said, (), _UNMEASURED))
    return tuple(steps)


def after_audit(
    job: Job, synthetic: object, holdout: object, judged: Callable[[Context], Judgement]
) -> tuple[NextStep, ...]:
    """The ways out for a table that another tool made."""
    privacy, real = judged(job.recipients), named(job.table, "ORIGINAL")
    if privacy.verdict is Verdict.PASS:
        return ()

    def again(unused: object = holdout, **changes: object) -> Words:
        given = () if unused is None else ("--holdout", named(unused, "HOLDOUT"))
        return ("audit", real, named(synthetic, "SYNTHETIC"), *_flags(job, **changes), *given)

    steps, failed = [], {n for n, c in privacy.checks.items() if c.verdict is Verdict.FAIL}
    attacks = {found.verdict for found in privacy.attacks.values() if found}
    if failed - {"identifiers", "row_order"} or Verdict.FAIL in attacks:
        text = "Make the table anew, with stronger settings in its own tool, or with sosie."
        output = "new-synthetic" + ".csv" * (not job.has_several_tables)
        words = ("synthesize", real, "-o", output, *_flags(job))
        steps.append(NextStep(text, words, _UNMEASURED))
    elif failed:
        ways = {
            "identifiers": "remove its identifiers",
            "row_order": "shuffle its rows before they are numbered",
        }
        text = f"Keep the table, but {' and '.join(ways[name] for name in sorted(failed))}."
        steps.append(NextStep(text, again(), _FREE))
    elif holdout is None or Verdict.UNCLEAR in attacks:
        text = f"Give {'real' if holdout is None else 'more'} people whom the synthesis never saw."
        steps.append(NextStep(text, again(named(holdout, "unused.csv")), _FREE))
    else:
        text = "Remove from the release the labels or words that could not be tested."
        steps.append(NextStep(text, again(), "the table loses them"))
    if passed := narrower_pass(job, judged):
        steps.append(_share_with(passed.context, again(context=passed.context)))
    return tuple(steps)


def safe_remedies(found: Usefulness, privacy: Privacy) -> Usefulness:
    """A remedy for a fault brings the table closer to the real people, so a leak would grow."""
    if privacy.verdict is not Verdict.FAIL:
        return found
    remedy = "Mend the failure of privacy first: a closer fit would give away more."
    return replace(found, faults=tuple(replace(f, remedy=remedy, keep=None) for f in found.faults))


def named(file: object, otherwise: str) -> Path | str:
    """A file or, for several, their folder."""
    paths = paths_in(file)
    if len(paths) > 1 and len({path.parent for path in paths}) == 1:
        return paths[0].parent
    return paths[0] if len(paths) == 1 else otherwise


def narrower_pass(job: Job, judged: Callable[[Context], Judgement]) -> Judgement | None:
    """For the widest recipients for whom the table passes, if they are not the job's own."""
    verdicts = map(judged, narrowing(job.recipients))
    passed = next((found for found in verdicts if found.verdict is Verdict.PASS), None)
    return passed if passed and passed.context is not job.recipients else None


def _share_with(context: Context, words: Words, remark: str = "") -> NextStep:
    text = f"Share the table only with {RECIPIENTS[context]}, for whom it passes."
    return NextStep(Advice(text + remark, Change(text, {"context": context})), words, _FREE)


def _people_needed(privacy: Privacy, people: int) -> int:
    """With whom the AUC's margin of error, which shrinks as the root of their number, would take
    half of the room under its limit. The other attacks' margins shrink faster."""
    found = privacy.attacks["membership"]
    share = (found.estimate.high - found.estimate.value) / (found.limit - 0.5) if found else 0
    needed = to_tens(people) * (2 * max(share, 1)) ** 2
    unit = 10 ** math.floor(math.log10(needed))
    return math.ceil(needed / unit) * unit


def _flags(job: Job, **changes: object) -> Words:
    """The user's options with these changes. A schema that was given as a dict gets a name."""
    return job.words(schema=None if job.schema is None else named(job.schema, _SCHEMA), **changes)
