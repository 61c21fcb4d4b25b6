import numpy as np
import polars as pl
import pytest

import sosie
from sosie.table import load

ROWS = 600
STOCK = ["seen in clinic", "did not attend", "no change", "review in a year"]
DETAILS = [
    "Dr X to ring 0113 496 0123 re result",
    "daughter 07700 900123",
    "son:07700900123.",
    "07700 900123",
    "wife on +44 (0)113 496 0123",
    "sister (415) 555-0132",
    "voicemail at 415-555-0132",
    "left message 415.555.0132",
    "neighbour 4155550132",
    "please call on 555-0132",
    "voir fille 06.12.34.56.78",
    "Tochter 030/1234567",
    "zoon 06-12345678",
    "hija 612 345 678",
    "tlf 20 12 34 56",
    "write to j.doe@example.org first",
    "same as 943 476 5919",
    "see 123-45-6789",
    "claim under QQ 12 34 56 C",
    "mor 811218-9876",
    "twin of MRN A48213",
    "hospital number RX12345",
    "refund to DE89 3704 0044 0532 0130 00",
    "refund to GB29NWBK60161331926819",
    "paid by 4111 1111 1111 1111",
    "moved to 14 Mill Lane, Leeds",
    "Flat 2, 221B Baker St",
    "lives at 14 mill lane",
    "visit 350 5th Avenue",
    "chez sa fille, 12 rue des Lilas",
    "wohnt Berliner Straße 5",
    "wohnt Lindenweg 5",
    "vive en Calle Mayor, 12",
    "post to PO Box 123",
    "from 192.168.10.21",
    "j.doe(at)example.org",
    "follow @anna_w92",
    "Dr Smith to ring Mrs Anna Weber re result",
    "Mrs Okonkwo informed",
    "Frau Özdemir anrufen",
    "Mme Dubois prévenue",
    "son Peter is carer",
    "Anna Weber has the key",
    "WEBER, Anna",
    "Dr Wrona",
]
ORDINARY = [
    "500-1000 mg",
    "amoxicillin 875/125 mg 1-0-1",
    "0.000125 mg",
    "50 000 IU",
    "10000-19999",
    "100 000 - 199 999",
    "$100,000-$149,999",
    "12500-17500",
    "100001-150000",
    "over 1 000 000 000",
    "(0.123456789,0.987654321]",
    "2019-2020",
    "2018 2019 2020",
    "seen 2021-03-04 10:30:00",
    "01/02/2021 - 03/04/2021",
    "called 04.03.2021",
    "contact 01 02 2021",
    "0800-1700",
    "0800-1200 1300-1700",
    "08.00-12.00",
    "batch 20210304",
    "I10 E11.9 J45.909",
    "250.00 401.9 272.4",
    "NDC 0002-3227-30",
    "NCT01234567",
    "rs123456789",
    "ENSG00000139618",
    "chr1:123456789",
    "HLA-B*57:01",
    "4 Wheel Drive",
    "2 Lane Road",
    "3 or more street drugs",
    "1st place",
    "2 mg via IV line 3",
    "Via Oral 2 veces",
    "Arbeitsplatz 3",
    "called 999",
    "NHS 111",
    "CD4 cell count 200-349",
    "2 puffs @ night",
    "salbutamol@2.5mg",
    "120/80 130/85 140/90",
    "10 20 30 40 50",
    "Chrome/120.0.6099.109",
    "http://snomed.info/sct",
    "Dr review needed",
    "MR Angiography",
    "Miss appointment twice",
    "sent to St Mary Hospital",
    "Charles Bonnet syndrome",
    "lives in Sofia",
]


def table(*cells, name="status", rest=STOCK):
    rng = np.random.default_rng(0)
    texts = rng.permutation([*cells, *rng.choice(rest, ROWS - len(cells))])
    return pl.DataFrame({"age": rng.integers(20, 80, ROWS), name: texts})


def left_out(frame):
    return [column.name for column in load(frame).schema.left_out]


@pytest.mark.parametrize("text", DETAILS)
def test_a_detail_that_rows_share_is_found_among_stock_phrases(text):
    assert left_out(table(*[text] * 18)) == ["status"]


@pytest.mark.parametrize("text", ORDINARY)
def test_a_label_with_digits_stays(text):
    assert load(table(*[text] * 18)).identifying == ()


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("finding", [f"Sinusitis ({444814009 + 1000 * i})" for i in range(6)]),
        ("ndc", [f"0002-3227-3{i}" for i in range(6)]),
        ("tract", [f"0603710111{i}" for i in range(6)]),
        ("item", [f"400638133393{i} box" for i in range(6)]),
    ],
)
def test_a_list_of_long_codes_stays(name, codes):
    assert left_out(table(name=name, rest=[*codes, "none"])) == []


@pytest.mark.parametrize("name", ["diagnosis", "town", "drug_code"])
@pytest.mark.parametrize("rest", [STOCK, [f"0002-3227-3{i}" for i in range(6)]])
def test_no_heading_hides_a_detail(name, rest):
    assert left_out(table(*["son 07700 900123"] * 18, name=name, rest=rest)) == [name]


@pytest.mark.parametrize(
    ("name", "labels", "stays"),
    [
        ("x", "Dr Pepper,Sprite,Fanta", True),
        ("brand", "Dr Martens,Marc Jacobs,Nike", True),
        ("x", "Dr Smith,Self,Hospital", False),
        ("x", "Anna Weber,Peter Smith,Locum,Unassigned,Agency", False),
        ("seen_by", "Thandiwe Dlamini,Eero Virtanen,Rajesh Iyer,Xiaoling Zhou,Locum", False),
        ("seen_by", "General Practitioner,Community Nurse,Social Services,Self Referral", True),
    ],
)
def test_names_are_told_from_brands_and_roles(name, labels, stays):
    assert (left_out(table(name=name, rest=labels.split(","))) == []) == stays


def test_remarks_are_free_text_however_many_rows_hold_stock_phrases():
    remarks = [f"felt {a} since {b}" for a in ("ill", "well", "low", "sick") for b in "ABCDEFG"]
    assert left_out(table(*remarks, name="notes")) == ["notes"]
    assert left_out(table(*remarks[:3], name="notes")) == []


def test_a_few_phone_numbers_that_fill_a_column_are_left_out():
    assert left_out(table(rest=[f"0113 496 012{i}" for i in range(4)])) == ["status"]


@pytest.mark.parametrize("words", [[], ["refused"] * 30])
def test_a_detail_among_numbers_is_found(words):
    cells = ["ring 0113 496 0123"] * 18 + words
    assert left_out(table(*cells, rest=np.arange(40, 140).astype(str))) == ["status"]


def test_a_detail_among_ticked_options_is_found():
    rng = np.random.default_rng(0)
    options = np.array(["cough", "fever", "rash", "pain", "itch", "ring 0113 496 0123"])
    frame = table(rest=[";".join(options[rng.random(6) < 0.4]) for _ in range(ROWS)])
    (reading,) = load(frame).left_out
    assert reading.parts


def test_a_stray_detail_is_named_but_costs_no_column():
    frame = table("ring 0113 496 0123", "j.doe@example.org")
    made = sosie.synthesize(frame, k=2, audit=False).table
    assert set(STOCK) <= set(made["status"]) <= {*STOCK, "(other)"}
    assert "in a few cells" in str(sosie.inspect(frame))
    assert "Remove 'status'" in str(sosie.risk(frame, known="age", population=ROWS))


def test_risk_and_inspect_name_the_column():
    frame = table(*[DETAILS[0]] * 18)
    assert "phone numbers in its cells" in str(sosie.inspect(frame))
    assert "Remove 'status'" in str(sosie.risk(frame, known="age", population=ROWS))


def test_a_schema_may_keep_the_column_and_is_warned():
    frame, schema = table(*[DETAILS[0]] * 18), {"columns": {"status": {"role": "keep"}}}
    release = sosie.synthesize(frame, schema=schema, audit=False)
    assert "status" in release.table.columns
    assert any("may be an identifier: phone numbers" in note for note in release.notes)
