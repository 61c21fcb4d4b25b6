"""What a question's design does for the respondent, in plain English or French."""

import math
from fractions import Fraction

from sosie.survey.designs import Binary, Subset, Wave, YesNo
from sosie.survey.questions import Question

WEAK_ODDS = 19
"""Past these odds, a report can take someone from 50% to over 95% sure of the answer."""

_SENTENCES = {
    "en": {
        "binary": "If your answer is yes, your device sends “yes” with a chance of {yes}. "
        "If it is no, it still sends “yes” with a chance of {no}.",
        "arms": "Your device picks one of two rules at random, and sends the rule’s number too. "
        "Rule 1: {first} Rule 2: {second}",
        "subset": "Your device sends {size} of the {labels} choices, drawn at random. "
        "Yours is sent with a chance of {own}, and each other one with a chance of {other}.",
        "near": "Your device sends a random number: within {reach} of your answer with a chance "
        "of {near}, and otherwise any other from {low} to {high}.",
        "exact": "Your device sends your answer with a chance of {near}, and otherwise any other "
        "number from {low} to {high}.",
        "uniform": "Your device adds a random amount from −{reach} to +{reach} to your answer.",
        "bound": "Whatever is sent is at most {odds} times as likely with one answer as with "
        "another.",
        "certain": "A report of “{report}” shows for certain that the answer is {truth}.",
        "weak": "This question protects you little. From what is sent, someone who was 50% sure "
        "of your answer can become {sure} sure.",
        "in arm": "Rule {arm}: {sentence}",
        "range": "Every report shows that the answer is within {reach} of it. Reports near "
        "either end show more: {low} can only come from {least}, and {high} from {most}.",
        "0": "no",
        "1": "yes",
    },
    "fr": {
        "binary": "Si votre réponse est oui, votre appareil envoie « oui » dans {yes} des cas. "
        "Si c’est non, il envoie quand même « oui » dans {no} des cas.",
        "arms": "Votre appareil tire au sort une règle sur deux, et envoie aussi son numéro. "
        "Règle 1 : {first} Règle 2 : {second}",
        "subset": "Votre appareil envoie {size} des {labels} choix, par tirage au sort. "
        "Le vôtre est envoyé dans {own} des cas, et chacun des autres dans {other} des cas.",
        "near": "Votre appareil envoie un nombre tiré au sort : à {reach} au plus de votre "
        "réponse dans {near} des cas, et sinon n’importe quel autre de {low} à {high}.",
        "exact": "Votre appareil envoie votre réponse dans {near} des cas, et sinon n’importe "
        "quel autre nombre de {low} à {high}.",
        "uniform": "Votre appareil ajoute à votre réponse un nombre tiré au sort entre −{reach} "
        "et +{reach}.",
        "bound": "Ce qui est envoyé est au plus {odds} fois plus probable avec une réponse "
        "qu’avec une autre.",
        "certain": "Un envoi « {report} » révèle à coup sûr que la réponse est {truth}.",
        "weak": "Cette question vous protège peu. En voyant ce qui est envoyé, une personne sûre "
        "à 50\u00a0% de votre réponse peut le devenir à {sure}.",
        "in arm": "Règle {arm} : {sentence}",
        "range": "Tout envoi révèle la réponse à {reach} près. Aux extrémités, il en dit plus : "
        "{low} ne peut venir que de {least}, et {high} que de {most}.",
        "0": "non",
        "1": "oui",
    },
}


def explain(question: Question, language: str) -> str:
    """How the answer is randomised. Show `gives_away` beside it."""
    design, words = question.design, _SENTENCES[language]
    if isinstance(design, YesNo):
        first, *second = (_binary(arm, language) for arm in design.arms)
        how = words["arms"].format(first=first, second=second[0]) if second else first
    elif isinstance(design, Subset):
        own, other = (_percent(p, language) for p in (design.floor + design.slope, design.floor))
        how = words["subset"].format(size=design.size, labels=design.labels, own=own, other=other)
    else:
        key = "uniform" if not design.outside else "near" if design.reach else "exact"
        near = _percent(design.window * design.inside / design.total, language)
        how = words[key].format(near=near, **_span(question, design, language))
    if math.isfinite(design.epsilon):
        # Rounded up, so that the promise is never stronger than the design.
        odds = f"{math.ceil(10 * math.exp(design.epsilon) - 1e-9) / 10:g}"
        how += " " + words["bound"].format(odds=_local(odds, language))
    return _spaced(how)


def gives_away(question: Question, language: str) -> str | None:
    """Which reports rule out some true answer, or nearly so; None if none does."""
    design, words = question.design, _SENTENCES[language]
    if isinstance(design, Wave) and not design.outside:
        return _spaced(words["range"].format(**_span(question, design, language)))
    sentences = []
    for number, arm in enumerate(question.binaries, start=1):
        for truth, chance in enumerate(arm.yes):
            if chance in (0, 1):
                said = words["certain"].format(
                    report=words[str(1 - chance)], truth=words[str(1 - truth)]
                )
                in_arm = words["in arm"].format(arm=number, sentence=said)
                sentences.append(in_arm if len(question.binaries) > 1 else said)
    if (odds := _finite_odds(question)) > WEAK_ODDS:
        sentences.append(words["weak"].format(sure=_percent(odds / (1 + odds), language)))
    return _spaced(" ".join(sentences)) or None


def _finite_odds(question: Question) -> float | Fraction:
    """How much likelier a report can be with one answer than with another that it allows."""
    if not question.binaries:
        return math.exp(question.design.epsilon)
    reports = [pair for arm in question.binaries for pair in (arm.yes, [1 - p for p in arm.yes])]
    return max((max(pair) / min(pair) for pair in reports if min(pair)), default=1)


def _binary(design: Binary, language: str) -> str:
    no, yes = (_percent(chance, language) for chance in design.yes)
    return _SENTENCES[language]["binary"].format(yes=yes, no=no)


def _span(question: Question, design: Wave, language: str) -> dict[str, str]:
    assert question.grid is not None
    reports = question.report_labels()
    numbers = {
        "reach": f"{question.grid.step * design.reach:.{question.grid.decimals}f}",
        "low": reports[0],
        "high": reports[-1],
        "least": question.answers[0],
        "most": question.answers[-1],
    }
    return {key: _local(number, language) for key, number in numbers.items()}


def _percent(chance: float | Fraction, language: str) -> str:
    """With enough decimals that a slim chance is not shown as none, nor its opposite as sure."""
    margin = 100 * float(min(chance, 1 - chance))
    decimals = -math.floor(math.log10(margin)) if 0 < margin < 1 else 0
    number = _local(f"{100 * float(chance):.{decimals}f}", language)
    return f"{number}\u00a0%" if language == "fr" else f"{number}%"


def _local(number: str, language: str) -> str:
    return number.replace(".", ",") if language == "fr" else number


def _spaced(text: str) -> str:
    """Keep French punctuation on the line of its word."""
    return text.replace("« ", "«\u00a0").replace(" »", "\u00a0»").replace(" :", "\u00a0:")
