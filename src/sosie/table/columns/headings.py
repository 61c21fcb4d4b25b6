"""What a column's name suggests, in English, French, German, Spanish, Italian, Portuguese, Dutch.

`named` applies the patterns to `words(name)`. Open starts allow for German and Dutch compounds.
"""

import re
import unicodedata
from functools import lru_cache

_WHO = (
    "patient|patiente|paciente|paziente|utente|pat|person|personne|persona|pessoa|persoon|pers"
    "|subj|subject|sujet|sujeto|soggetto|sujeito|proband|proefpersoon|participant|participante"
    "|partecipante|teilnehmer|deelnemer|resp|respondent|repondant|individual|individu|individuo"
    "|user|utilisateur|usuario|benutzer|nutzer|gebruiker|client|cliente|customer|cust|kunde|klant"
    "|member|membre|adherent|mitglied|socio|employee|emp|employe|salarie|empleado|dipendente"
    "|funcionario|mitarbeiter|medewerker|student|pupil|eleve|etudiant|schuler|schueler|alumno"
    "|aluno|studente|leerling|child|enfant|assure|versicherte|beneficiary|beneficiaire"
)
_FILE = "case|record|sample|dossier|fall|akte|expediente|historia|cartella|prontuario|chart"
_ID = "id|idnum|idno|idnr|identifier|identifiant|identificador|identificativo|kennung"
_NUMBER = "number|num|no|nr|nro|numero|nummer|n°|code|codigo|codice|cod|key|ref|reference"
_NATIONAL = (
    "mrn|ssn|nir|nhs|nino|ipp|nip|bsn|dni|nie|nif|cpf|curp|ahv|avs|matricule|matricola|matricula"
    "|passport|passeport|pasaporte|passaporto|passaporte|paspoort|codice fiscale"
    "|social security (?:number|no)|securite sociale|national (?:id|insurance)|steuer ?id"
    r"|\w*(?:versicherungs|personal|matrikel|burgerservice|rijksregister|personeels)(?:nummer|nr)"
)


def _joined(keys: str) -> re.Pattern[str]:
    holder = f"(?:{_WHO}|{_FILE})"
    link = "(?:(?:de|du|del|della|do|da|di|des|van|d) )?(?:(?:la|l) )?"
    return re.compile(rf"\b(u?{holder}(?:en|n|s)? ?(?:{keys})|(?:{keys}|n) ?{link}{holder})\b")


PERSON_ID = re.compile(rf"{_joined(_ID).pattern}|\b(pid|ptid|{_NATIONAL})( (?:{_NUMBER}|id))?$")
PERSON_NUMBER = _joined(_NUMBER)
# Alone, the short forms mean other things: "resp" is a breathing rate.
PERSON = re.compile(rf"^(?!(resp|pat|pers|emp|cust)$)({_WHO})$")
BARE_KEY = re.compile(rf"^({_ID}|uid|uuid|guid)$")
RECORD = re.compile(rf"\bu?(?:{_FILE})")
KEY = re.compile(rf"\b({_ID}|rowid|uid|uuid|guid)\b")
NUMBERING = re.compile(
    rf"(\b(?:{_NUMBER}|serial|index|account|dossier)|nummer)$|^(numero|n°|no|nr)\b(?! of\b)"
)
NAME = re.compile(
    r"\b((first|last|full|sur|fore|given|family|middle|maiden|nick|user|[fl]) ?name|prenoms?"
    r"|nom (de )?(famille|naissance|complet|usage)|nombre completo|apellidos?|cognome|sobrenome"
    r"|apelido|nome completo|(vor|nach|familien|geburts)name|(voor|achter|roep)naam"
    rf"|({_WHO})(en|n)? ?(name|naam)|(nom|nome) (d[eu]l? |d[oa] )?({_WHO}))\b"
    r"|^(name|nom|nombre|nome|naam)$"
)
ANY_NAME = re.compile(r"\b(name|nom|nombre|nome|naam)\b")
CONTACT = re.compile(
    r"\b(e?mail|courriel|correo|(tele|cell)?phone|tel|telefoo?n\w*|mobile?|portable|movil|handy"
    r"|cellulare|celular|telemovel|gsm|fax|add?res(se?)?|anschrift|stra(ss|ß)e|street|direccion"
    r"|domicilio|indirizzo|endereco|morada|straat|iban)\b"
)
REMARK = re.compile(
    r"\b(not[ae]s?|comments?|remarks?|text[eo]?|comment(aires?|[io])|remarques?|observa\w+"
    r"|(be|an)merkung(en)?|kommentare?|notiz(en)?|comentarios?|opmerking(en)?|feedback)\b"
)
HOUSEHOLD = re.compile(
    r"\b(hh|hh?id|hhno|hhnr|fam|famid|home|hogar|foyer|couple|dwelling)s?\b"
    r"|household|famil|famigl|menage|haushalt|huishoud|gezin|domicil|agregado"
)
GROUP = re.compile(
    r"\b(hh|hhid|gp|site|cent(er|re|ro)|ward|unit|team|class|classe|group|groupe|cluster|area"
    r"|lot|batch|dept|store|shop|firm|mere|pere|hogar|foyer|ecole|sede|arts)\b"
    r"|household|family|famil|famigl|menage|haushalt|huishoud|gezin|domicil|agregado|mother|father"
    r"|parent|doctor|physician|surgeon|nurse|provider|medecin|medic[oi]|arzt|huisarts|teacher"
    r"|manager|interviewer|enqueteur|hospital|hopital|ospedale|krankenhaus|ziekenhuis|clinic"
    r"|klinik|zentrum|practice|facility|etablissement|school|schule|escuela|scuola|escola"
    r"|employer|company|entreprise|branch|department|product|produi?k?t"
)
DESCRIPTION = re.compile(
    r"\b(zip|zipcode|plz|cp|cap|cep|town|city|ville|commune|ort|stadt|ciudad|citta|comune|cidade"
    r"|stad|county|country|pays|region|district|icd|cim|dx|atc|ndc|snomed|concept|job|title|metier|beruf"
    r"|beroep|drug|brand|species)\b"
    r"|post ?code|postal|postleitzahl|wohnort|gemeinde|gemeente|woonplaats|municip|localid|diagnos"
    r"|disease|procedure|occupa|ocupa|profes|profiss|medicat|medicament|medikament|medicijn|farmac"
)
CODES = re.compile(
    rf"{DESCRIPTION.pattern}|code|\b(fips|geoid|tract|loinc|rxnorm|ean|gtin|upc|isbn|sku|version)\b"
)
"""Long numbers under such a name stand for things."""
THING = re.compile(
    r"\b(religion|faith|denomination|confession|konfession|religiao|religione|geloof|school|schule"
    r"|ecole|escuela|scuola|escola|college|university|hospital|hopital|clinic|site|cent(er|re|ro)"
    r"|ward|team|club|party|store|shop|firm|company|employer|make|model|marque|marke|marca|merk"
    r"|product|state|province|village|borough|neighbou?rhood|place|birthplace|location|residence"
    r"|station|breed|variety|language|ethnicity)( (name|of birth))?$"
)
"""What may be named after a person, and is none."""
_KIN = "mother|father|parent|spouse|partner|wife|husband|sibling|mere|pere|mutter|vater|madre|padre"
_ROLE = (
    f"{_WHO}|{_KIN}|kin|contact|doctor|dr|gp|physician|surgeon|consultant|clinician|nurse"
    r"|therapist|provider|medecin|medic[oi]|\w*arzt|huisarts|teacher|manager|supervisor|interviewer"
    r"|enqueteur|author|owner|staff|who|by|\w*worker|mentor|vorgesetzter?|responsable|jefe|sire|dam"
)
SOMEBODY = re.compile(rf"\b({_ROLE})s?\b")
WHO = re.compile(rf"\b({_ROLE}|\w+ of|\w+ed to)( s)?( (name|{_ID}|{_NUMBER}))?$")
"""Each cell stands for a person, as under `mother` or `seen by`, and not under `mother's job`."""
RELATIVE = re.compile(
    r"^(reports? ?to|referr(ed by|er)|(line )?manager|supervisor|boss)$"
    r"|^(vorgesetzter?|responsable|jefe|mentor|(duplicate|twin|child) of)$"
    rf"|\b({_KIN}|manager|mgr|supervisor|boss|referrer)( s|s)? ?({_ID}|{_NUMBER})$"
)
"""Somebody else in the same table."""
BEFORE_A_PHONE = (
    r"call(ed)?|ring|rang|(tele|cell)?phoned?|t[eé]l|mob(ile)?|cell|fax|sms|whatsapp|contact"
    r"|r?appeler|t[eé]l[eé](phone|foo?n\w*)|portable|anrufen|handy|llamar|m[oó]vil|chiamare|ligar"
    r"|bellen|tlf"
)
BEFORE_A_NUMBER = (
    rf"({_NATIONAL}|iban|acct|account|konto|compte)( ?({_NUMBER}|id))?"
    rf"|({_WHO}|{_FILE}|hospital|policy|card|licen[cs]e|insurance) ?({_ID}|number|no|nr|n°|#)"
)
_CODE_LIST = re.compile(
    r"(\b(zip|plz|cp|cap|cep|insee|fips|icd|isco|isic|naics|nace|cpt|drg|snomed|postal|postale)"
    r"|zipcode|post ?code|postleitzahl)( code)?$"
)
_CODE = re.compile(r"\b(code|codigo|codice)\b")
_CLASSIFIED = re.compile(
    r"^((main|primary|principal|secondary|current|last|home|work|birth|(fa|mo)thers?( s)?) )?"
    r"(industry|occ|occupation|profession|diagnos(is|tic|e|tico|i)|dx|county|district|country"
    r"|tract|municipality|commune|city|town|nationality|birthplace|language|beruf|beroep|branche"
    r"|gemeinde|gemeente|comune|municipio|ocupacion|ocupacao|professione|profesion|profissao)$"
    rf"|{_CODE.pattern}$|^(codigo|codice|code d[eu]?)\b"
)
QUANTITY = re.compile(
    r"\b(count|amount|bill|cost|price|minutes|calls|score|total|of|income|salary|wage|revenue?"
    r"|salaire|montant|nb|nombre de|anzahl|betrag|\w*einkommen|gehalt|ingresos?|salario|importe"
    r"|reddito|renda|rendimento|inkomen|aantal|bedrag)\b"
)
_MEASURE = re.compile(
    r"\b(pop|size|distance|km|miles|area|fees?|tax|rate|pay|dose|mean|median|height|length|altitude|elevation"
    r"|enrol+ment|beds|gdp|taille|prix|preis|precio|prezzo|preco|prijs)\b|population|habitant"
    r"|einwohner|inwoners|abitanti"
)
# Headings glue their words together, as in `futime`. These are ordinary words, and name no time.
NO_TIME = (
    r"(?<!full )(?<!part )\b(?!((over|full|part|mari|vic|es|ul|legi)time|visitor|visiteur"
    r"|(\w+[dlmu]i|man|se|accommo)dated?|(teil|voll)zeit|(deel|vol|al)tijd)s?\b)"
)
_TIME = r"time|date|\w*(time|date)(s|d|stamp)?(utc|gmt|local|ms)?\b"
MOMENT = re.compile(rf"{NO_TIME}({_TIME})|epoch|\b(at|ts)$")
WAVE = re.compile(
    r"\b(t|yr|years?|months?|weeks?|days?|waves?|rounds?|periods?|periodes?|periodo|occasion|trial"
    r"|session|quarter|annee|mois|semaine|jours?|vague|temps|jahr|monat|woche|tag|welle|besuch"
    r"|ano|mes|semana|dia|ola|fecha|tiempo|anno|mese|settimana|giorno|ondata|tempo|onda"
    rf"|jaar|maand|dag|golf|bezoek)\b|{NO_TIME}({_TIME}|\w*(visit|datum|zeit|tijd))"
)
"""Whatever may order a person's rows."""
TIME_TAKEN = re.compile(r"^(?!.*(date|stamp)).*time\b")
"""As in `response time`, which may be no moment."""
DURATION = re.compile(r"\b(years|months|weeks|days|jours|times|visits|since|lead|per)\b")
COUNTS_DAYS = re.compile(
    r"^(?!.*(time|hour|heure|hora|zeit)).*\b((day|week|month|jour|semaine|dia|tage?)s?$|days|weeks)"
)
"""A heading such as `study day` or `days to relapse`, but not `time of day`."""
MATCHED = re.compile(
    r"\b(sets?|strat(um|a|e)|pairs?|paire|paar|coppia|cases?|controls?|cas|temoin|caso|controle?"
    r"|controllo|fall|kontrolle|subclass)\b|match|appari|emparej|twin"
)
PLACE = re.compile(
    r"\b(state|provinc[ei]a?|nation|village|tract|iso|etat|land|estado|stato|lat|lon|lng)\b"
    r"|latitud|longitud|breitengrad|breedtegraad"
)
SURVEY_WEIGHT = re.compile(
    r"\b(survey|svy|samp(le|ling)?|design|pers?|person|hh|household|(post ?)?strat\w*|analysis"
    r"|pop\w*|raked|calibrat\w+|expansion|interview|probability) ?(weights?|wg?h?t)\b"
    r"|\b([psd]|an|psp|fnl)(weight|wgh?t)|\b(wgtp|wtint|wtmec|wtss|wtfa)|\bpond(er|$)"
    r"|poids (de |d )?(sondage|enquete|echantillon|redress|calage)|hochrechnung|gewichtung"
    r"|(stichproben|design|steekproef|personen|haushalts) ?gewicht"
    r"|weeg ?factor|ophoog ?(factor|gewicht)"
    r"|fa[ct]+ore? (de |di )?(expans|elev|espans)"
    r"|peso (de |di )?(a?m(o|ue)str|campion)|di riporto"
)
WEIGHT = re.compile(r"weight|wgh?t|\bwt|wt\b|\b(poids|pesos?)\b|gewicht")
BODY = re.compile(
    r"\b(kgs?|g|gr|grams?|lbs?|pounds|oz|corporel|corporal|corporeo|bwt|bwght|bweight)\b"
    r"|body|birth|baby|gain|loss|change|[ou]\w+erweight|naissance|nasc"
    r"|korper|geburt|lichaam|geboorte"
)
SEX = re.compile(r"\b(sex[eo]?|sesso|gender|genre|genero|genere|geschlecht|geslacht|fe?male)\b")
AGE = re.compile(r"\b(age|alter|edad|eta|idade|leeftijd)\b")
BIRTH = re.compile(r"\b(dob|yob|ddn|born)\b|birth|naissance|geburts|nacimiento|nasci|geboorte")
DATE = re.compile(
    r"\b(dat[ae]|dt|fecha|day|jour|tag|dia|month|mois|monat|mes|period[eo]?)\b|datum|yymm|mmyy"
)
DAY_OF_MONTH = re.compile(r"\b(day|dd|jour|jj|tag|dia|giorno|dag|geburtstag|birthday)\b")
_PLAIN = re.compile(
    r"sexe?|gender|group|arm|status|type|outcome|diagnosis|occupation|treatment|category|class"
    r"|date|visit|q|v|x|var|item|col(umn)?|question|answer"
)


@lru_cache
def words(name: str) -> str:
    """The heading in lower case, without accents or digits, and with spaces between its words.

    >>> words("N°_DossierMédical2")
    'n° dossier medical'
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.replace("º", "°")).replace("°", "° ")
    plain = "".join(c for c in unicodedata.normalize("NFD", spaced) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[a-zß°]+", plain.lower()))


def named(name: str, *patterns: re.Pattern[str]) -> bool:
    """Whether the words of the heading match any of the patterns.

    >>> [named(name, WAVE) for name in ("futime", "VisitDate", "overtime", "candidate")]
    [True, True, False, False]
    """
    return any(pattern.search(words(name)) for pattern in patterns)


def named_as_code(name: str) -> bool:
    """Whether the heading names a list of codes, such as postcodes or diagnoses.

    >>> [named_as_code(name) for name in ("home_zip", "Code commune", "zip_population")]
    [True, True, False]
    """
    coded = named(name, _CODE_LIST) or (named(name, _CODE) and named(name, DESCRIPTION))
    return coded and not named(name, QUANTITY)


def may_be_code(name: str) -> bool:
    """For a method that cannot look at the cells to make sure.

    >>> [may_be_code(name) for name in ("home_zip", "industry_code", "lines_of_code", "code_size")]
    [True, True, False, False]
    >>> [may_be_code(name) for name in ("Industry", "main_diagnosis2", "years_in_industry")]
    [True, True, False]
    """
    return named_as_code(name) or (named(name, _CLASSIFIED) and not named(name, QUANTITY))


def named_as_measure(name: str) -> bool:
    """Whether the heading names an amount, a time or an age.

    >>> [named_as_measure(name) for name in ("town_population", "BASE_COST", "cost_code")]
    [True, True, False]
    """
    is_measure = named(name, QUANTITY, _MEASURE, WAVE, AGE, WEIGHT)
    return is_measure and not re.search(r"(code|\bid|\bcd)$", words(name))


def names_a_code_surely(name: str) -> bool:
    """Whether the heading is that of a code, or of the id of a place or a group.

    >>> [names_a_code_surely(name) for name in ("SITEID", "reason_code", "visit_id", "site")]
    [True, True, False, False]
    """
    stem, ending = re.subn(r" ?id$", "", words(name))
    return named(stem, GROUP, DESCRIPTION) if ending else stem.endswith("code")


def named_as_identifier(name: str) -> bool:
    is_named = named(name, PERSON_ID, PERSON_NUMBER, PERSON, KEY, NAME, CONTACT)
    return is_named and not named(name, QUANTITY)


def describes(name: str) -> bool:
    """Whether the heading names a town, a job, a drug or the like, which strangers share."""
    return named(name, DESCRIPTION) and not named(name, KEY)


def names_no_value(name: str) -> bool:
    """Whether digits under this heading name somebody or something, and so are no date or scale."""
    return named_as_identifier(name) or named_as_code(name)


def is_familiar(name: str) -> bool:
    """Whether the text is a heading that many tables have, and no likely value of a cell.

    >>> [is_familiar(text) for text in ("Sex", "town", "nurse", "Lyme disease")]
    [True, True, False, False]
    """
    heading = words(name)
    patterns = (PERSON_ID, PERSON_NUMBER, KEY, NAME, ANY_NAME, CONTACT, AGE, BIRTH, THING, _PLAIN)
    return "_" in name.strip("_") or any(p.fullmatch(heading) for p in (*patterns, DESCRIPTION))
