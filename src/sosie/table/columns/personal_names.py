"""Recognise a column of first names or surnames by the common ones among them."""

import polars as pl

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
    r"|clinic|clinique|centre|center|school|college|lycee|university|disease|syndrome|maladie)\b"
)
_LEAST = 4


def are_personal_names(labels: pl.Series) -> bool:
    """Some towns and brands are also names, but not one in four."""
    plain = labels.str.normalize("NFD").str.replace_all(r"\p{M}", "").str.to_lowercase()
    parts = plain.str.extract_all(r"\p{L}+")
    known = parts.list.eval(pl.element().is_in(_COMMON)).list.any()
    could_be = (parts.list.len() <= 5) & ~plain.str.contains(rf"\d|{_NAMED_AFTER}")
    found = int((known & could_be).sum())
    return found >= _LEAST and found * 4 >= len(labels)
