"""Recognise people's names, by their spelling and by the commonest ones in seven languages."""

import re

import numpy as np
import polars as pl

from sosie.arrays import Bools
from sosie.table.columns import headings
from sosie.table.columns.thresholds import LEAST_COUNT, NEARLY_ALL

_FIRST = """
aaron adam adrian agnes ahmed aisha alain albert alberto alejandro alessandro alessia alex
alexander alexandre ali alice alicia amanda amelia amelie amy ana andre andrea andreas andrew angela
anja anke ann anna anne anouk anthony antoine antonio arthur ashley barbara bas beatriz ben
benjamin bernard bernd betty birgit bram brian brigitte bruno camille carla carlo carlos carmen
carol caroline catarina catherine celine charles charlotte chiara chloe chris christian christine
christophe christopher claire clara claude claudia cornelis cristina daan daniel daniela david
davide deborah diego dieter dirk dolores dominique donald donna dorothy eduardo edward elena
elisa elisabeth elizabeth elke ella emily emma enrique eric erik eva fatima federica federico felix
femke fernanda fernando filipa finn fleur francesca francesco francisca francisco francois
francoise frank frederic gabriel gabriele gary george gerard gerhard gerrit giorgia giovanna
giovanni giulia giuseppe goncalo grace guillaume gunter hannah hans harry heike heinz helen helena
helene helga helmut hendrik henk henri henry hugo ines ingrid isabel isabella isabelle isla ivan
jack jacob jacqueline jacques james jan jane janet jason javier jean jeanne jeffrey jennifer
jeroen jessica joana joao johanna johannes john jonas jonathan joost jorge jose josefa
joseph joshua juan juana jules julia juliana julie julien jurgen karen karin karl katharina kees
kenneth kevin kimberly klaus lars laura laurent lea lena leon leonardo leonie leonor liam lieke
lily linda lisa lorenzo lotte louis louise luca lucas lucia lucie lucy luigi luis luisa lukas luuk
maarten manfred manon manuel manuela marc marco margaret margarida maria mariana marie marieke
mario mark marta martina martine mary mateo mathilde matteo matthew matthias max maxime
melissa mia michael michel michele michelle miguel mohamed mohammed monika monique muhammad nadia
nancy natalia nathalie nathan nicholas nicolas nicole nina noah nuno oliver olivia olivier omar
oscar pablo paola paolo pascal patricia patrick paul paula pauline paulo pedro peter petra philippe
pierre piet pieter pilar priya rachel rafael raquel rebecca renate ricardo richard rita robert
roberto ronald rosa rui ruth ryan sabine salvatore samuel sandra sandrine sanne sara sarah
sebastian sem sergio sharon silvia simon simone sofia sophia sophie stefan stefano stephane
stephanie stephen steven susan susanne sven sylvie teresa thierry thijs thomas tiago tim timothy
tom ursula uwe valentina valerie vanessa veronique victor vincent vincenzo walter werner willem
william wolfgang wouter yves zoe
"""
_LAST = """
adams allen almeida alonso alvarez alves anderson araujo bailey baker bakker barbieri barbosa bauer
becker bell bennett berg bertrand bianchi blanc blanco boer bonnet bos bosch boyer braun brouwer
brown campbell cardoso carter caruso carvalho castillo castro chen chevalier clark clarke collins
colombo conti cook cooper correia costa cruz davies davis dekker delgado dias diaz dijk dijkstra
dominguez dubois dumont dupont durand duval edwards esposito evans faure fernandes fernandez ferrara
ferrari ferreira fischer flores fontaine fontana fournier fuchs galli gallo garcia garnier
gauthier gil giordano girard gomes gomez goncalves gonzalez graaf greco groot guerin gutierrez
haan hall harris hartmann hendriks hernandez herrmann hill hoffmann hofmann huber hughes jackson
jacobs jansen janssen jimenez johnson jones jong kaiser kaya keller khan kim king klein koch kohler
kok konig kowalski krause kruger kumar lambert lange lee leeuwen lefebvre lefevre legrand
lehmann leroy lewis li lima lombardi lopes lopez maier mancini mariani marin marino marques martin
martinez martins masson mathieu mayer meier meijer mendes mercier meyer miller mitchell molina
moore morales moreau moreira morel moreno moretti morgan morris mueller mulder muller munoz murphy
navarro nelson neumann nguyen nunes oliveira ortega ortiz parker patel pereira perez perrin peters
petit phillips pinto ramirez ramos ribeiro ricci richter rinaldi rivera rizzo roberts robinson
rocha rodrigues rodriguez romano romero rossi rousseau roussel roux rubio ruiz russo sanchez santoro
santos sanz schafer schmid schmidt schmitt schmitz schneider scholz schroder schulz schulze
schwarz scott serrano silva singh smit smith smits soares sousa souza stewart suarez taylor
teixeira thompson torres turner vazquez vieira visser vos vries wagner walker wang ward watson
weber weiss williams wilson wit wolf wood wright yilmaz young zhang zimmermann
"""
_COMMON = sorted({*_FIRST.split(), *_LAST.split()})
_NAMED_AFTER = (
    r"\b(sainte?|sankt|sint|s[at]|san|sant[ao]|sao|port|fort|lake|mount|county|city|hospital|hopital"
    r"|clinic|clinique|centre|center|school|college|lycee|university|disease|syndrome|maladie"
    r"|academy|elementary|primary|secondary|high|institute|ecole|escuela|liceo|gymnasium|church"
    r"|street|road|avenue|ltd|inc|gmbh|company)\b"
)
_LEAST = 4
"""The fewest different names in a column of names. A judgement: any list may have a few."""
_PLAIN_WORDS = {"max", "mark", "jan", "sem", "bas", "ward", "li", "hall", "blanc", "lange"}
_WORD = r"\p{Lu}[\pL'’.-]*"
FIRST_NAMES, SURNAMES = (set(names.split()) - _PLAIN_WORDS for names in (_FIRST, _LAST))
_GIVEN, _FAMILY = (
    "|".join(f"{name.title()}|{name.upper()}" for name in sorted(names))
    for names in (FIRST_NAMES, SURNAMES)
)
_TITLE = r"\b(Mrs?|Ms|Mx|Miss|Dr|Dra|Prof|Frau|Herrn?|Mme|Mlle|Sra?|Sig|Dott|Mevr|Dhr|Pani?)\.? "
_TITLED = rf"{_TITLE}(\p{{Lu}}\.? )?(O'|Mc)?\p{{Lu}}\pL{{2}}"
_NAMED = rf"\b(({_GIVEN}) ({_FAMILY})|({_FAMILY}), ({_GIVEN})|\p{{Ll}}{{2,}} ({_GIVEN}))\b"
_EPONYM = r"\b(in|de|van|near|from|sign|test|scale|score|procedure|prize|award|day)\b"


def are_personal_names(labels: pl.Series) -> bool:
    """Some towns and brands are also names, but not one in four."""
    known = _known_names(labels)
    named = known.filter(known.list.len() > 0)
    return named.list.first().n_unique() >= _LEAST and len(named) * 4 >= len(labels)


def can_only_be_names(labels: pl.Series) -> bool:
    """A short list of towns or brands has its Nancy and its Hugo Boss, but has others too."""
    known = _known_names(labels)
    whole = known.list.len() == labels.str.count_matches(r"\p{L}{2,}")
    full = labels.str.contains(r"^\pL[\pL'’.-]*(,? [\pL'’.-]+){1,3}$")
    is_long = known.list.first().drop_nulls().n_unique() >= LEAST_COUNT
    return bool(
        is_long or whole.sum() * 2 >= len(labels) or full.sum() >= NEARLY_ALL * (len(labels) - 1)
    )


def are_spelt_as_names(name: str, labels: pl.Series) -> bool:
    """Names from any country: under `seen by`, several capitalised words that seldom recur.

    Roles and places are written so too, but their words recur, or are those of headings.
    """
    if not headings.named(name, headings.WHO):
        return False
    full = labels.filter(labels.str.contains(rf"^{_WORD}(,? {_WORD}){{1,3}}$"))
    if len(full) < max(_LEAST, 0.75 * len(labels)):
        return False
    words = headings.words(" ".join(full)).split()
    patterns = (headings.SOMEBODY, headings.GROUP, headings.THING, re.compile(_NAMED_AFTER))
    is_ordinary = any(pattern.fullmatch(word) for pattern in patterns for word in set(words))
    return not is_ordinary and len(set(words)) >= 0.75 * len(words)


def naming_somebody(name: str, texts: pl.Series) -> Bools:
    """The texts that hold a person's name: after a title, in full, or in a sentence.

    >>> texts = ["Mrs Okafor told", "ask for Anna", "see Anna Weber", "St Mary ward", "Dr review"]
    >>> naming_somebody("outcome", pl.Series(texts)).tolist()
    [True, True, True, False, False]
    """
    if not texts.str.contains(" ").any():
        # Each pattern has a space, and takes long to compile.
        return np.zeros(len(texts), bool)
    texts = texts.str.normalize("NFD").str.replace_all(r"\p{M}", "")

    def having(shape: str) -> Bools:
        return texts.str.contains(shape).fill_null(value=False).to_numpy()

    named = having(_TITLED) | (having(_NAMED) & ~having(f"(?i){_NAMED_AFTER}|{_EPONYM}"))
    if not named.any() or headings.named(name, headings.WHO):
        return named
    in_sentence = having(r"(^|\s)\p{Ll}{2}")
    # Schools and brands are named as people are, and any list may have its one Dr Pepper.
    if headings.describes(name) or headings.named(name, headings.THING):
        return named & in_sentence
    stands_out = named.sum() > 1 or in_sentence.mean() > 0.5
    return named if stands_out else named & (in_sentence | having(rf"{_TITLE}({_FAMILY})\b"))


def _known_names(labels: pl.Series) -> pl.Series:
    """The common first names and surnames in each label that could be a person's name."""
    plain = labels.str.normalize("NFD").str.replace_all(r"\p{M}", "").str.to_lowercase()
    parts = plain.set(plain.str.contains(rf"\d|{_NAMED_AFTER}"), "").str.extract_all(r"\p{L}+")
    is_known = pl.element().is_in(_COMMON) & (pl.element().len() <= 5)
    return parts.list.eval(pl.element().filter(is_known))
