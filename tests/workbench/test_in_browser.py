"""The workbench as its user meets it."""

import csv
import shlex
import threading
import tomllib
from contextlib import chdir, contextmanager
from functools import partial
from hashlib import sha256
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from browser import chromium
from hospital import DRUGS, hospital, visits
from made_up import people
from workbenches import workbench

import sosie
from sosie.cli import main

ODD = '<b>it\'s `x`, "$y"</b>'
NAME = "-my <i>$HOME's\" é.csv"
UNLABELLED = """() => [...document.querySelectorAll("input:not([type=hidden]), select, textarea")]
    .filter((field) => !field.labels.length).map((field) => field.outerHTML)"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@contextmanager
def opened(browser, server):
    """On a phone. It may log no error, and fetch nothing from elsewhere."""
    faults = []
    with browser.new_context(viewport={"width": 360, "height": 740}) as context:
        context.set_default_timeout(120_000)
        context.on("request", lambda r: r.url.startswith(server.url) or faults.append(r.url))
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda m: "Failed to load" in m.text or faults.append(m.text))
        context.on("response", lambda r: r.status < 500 or faults.append(r.url))
        page = context.new_page()
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(server.url)
        yield page
    assert faults == []


@pytest.fixture
def page(browser, server):
    with opened(browser, server) as own:
        yield own


def arrive(page, name):
    page.wait_for_selector(f"main#{name}:not([data-busy])")
    assert page.evaluate(UNLABELLED) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def give(page, field, tables):
    files = [
        {"name": name, "mimeType": "text/csv", "buffer": table.write_csv().encode()}
        for name, table in tables.items()
    ]
    page.set_input_files(f"#{field}", files)


def drop(page, texts):
    """Onto the page, and into none of its boxes."""
    script = """texts => {
        const dataTransfer = new DataTransfer();
        for (const name in texts) dataTransfer.items.add(new File([texts[name]], name));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    page.evaluate(script, texts)


def fetch(page, kind, folder):
    with page.expect_download() as download:
        page.click(f"#get-{kind}")
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def compared(page, name):
    row = page.locator("#comparison tr").filter(has=page.get_by_text(name, exact=True))
    return row.locator("td").all_text_contents()


def test_shares_and_several_syntheses(page, tmp_path):
    give(page, "tables", {"people.csv": people(150).select("age", "sex", "height")})
    arrive(page, "columns")
    page.click("#continue")
    page.check("[value=internal]")
    page.get_by_text("More settings").click()
    page.fill("#syntheses", "2")
    page.fill("#share", "age < 89: 0.5")
    page.click("#run")
    assert "too few real people" in page.wait_for_selector("#alert, #failure").text_content()
    page.fill("#share", "sex = 'F': 0.5\n")
    page.click("#run")
    arrive(page, "result")
    made = pl.read_csv(fetch(page, "table", tmp_path))
    assert made.group_by("synthesis", "sex").len()["len"].to_list() == [75] * 4
    assert {"--syntheses", "sex = 'F': 0.5"} <= {*shlex.split(page.text_content("#command"))}
    page.click("#change")
    assert page.input_value("#share") == "sex = 'F': 0.5" and page.input_value("#syntheses") == "2"


def test_from_a_file_to_a_table_and_its_command(page, tmp_path):
    real = people(300).drop("weight", "income").rename({"pressure": ODD})
    give(page, "tables", {NAME: real})
    arrive(page, "columns")
    assert page.text_content(".file") == NAME and ODD in page.locator("h3").all_text_contents()

    use = page.get_by_label("Use: height")
    use.focus()
    page.keyboard.press("ArrowDown")
    page.wait_for_selector("main:not([data-busy]) .corrected")
    assert use.evaluate("menu => menu === document.activeElement && menu.value") == "drop"
    page.get_by_label("Use: job").select_option("survey weight")
    assert "not made" in page.text_content("#failure")
    assert page.get_by_label("Use: job").input_value() == "keep"

    page.press("#continue", "Enter")
    page.check("[value=internal]")
    page.select_option("#model", "regression")
    page.select_option("#outcome", label=ODD)
    page.click("#run")
    assert "tick at least one" in page.wait_for_selector("#alert").text_content()
    page.get_by_role("checkbox", name="age").check()
    page.reload()
    page.go_back()
    arrive(page, "columns")
    page.go_forward()
    arrive(page, "synthesize")
    page.dblclick("#run")
    arrive(page, "result")
    assert page.locator(".runs").count() == 0
    assert "colleagues" in page.text_content("#safe.pass h2")
    assert page.text_content("#useful code") == '`<b>it\'s ``x``, "$y"</b>` ~ age'

    table, report, codebook = (
        fetch(page, kind, tmp_path / "fetched") for kind in ("table", "report", "codebook")
    )
    assert next(csv.reader(table.read_text().splitlines())) == real.drop("height").columns
    fetch(page, "schema", tmp_path)
    real.write_csv(tmp_path / NAME)
    words = shlex.split(page.text_content("#command"))
    with chdir(tmp_path):
        assert main([*words[1:], "--seed", "0"]) == 0
    assert (tmp_path / words[words.index("-o") + 1]).read_bytes() == table.read_bytes()
    assert (tmp_path / "report.html").read_text() == report.read_text()
    assert (tmp_path / "codebook.html").read_text() == codebook.read_text()

    page.click("#read-report")
    page.wait_for_selector("#verdict")
    page.click("#back a")
    page.click("#change")
    page.check("[value=epsilon]")
    assert page.is_visible("#not-covered") and not page.is_visible("#model")
    page.click("#run")
    arrive(page, "result")
    assert compared(page, "Safe") == ["pass", "no proof"]
    assert "--epsilon 1" in page.text_content("#command")
    assert "--keep" not in page.text_content("#command")
    page.click("#audit-own")
    assert "real rows" in page.text_content("#result #not-covered")
    page.click("#change")
    assert page.is_checked("[value=epsilon]")


def test_a_withheld_table_cannot_be_had_and_the_advice_takes_one_click(page, server):
    give(page, "tables", {"leaky.csv": people(200)})
    page.click("#continue")
    page.click("text=More settings")
    page.fill("#k", "many")
    page.click("#run")
    assert "whole number" in page.text_content("#failure")
    page.fill("#k", "2")
    page.check("[name=require_pass]")
    page.click("#run")
    arrive(page, "result")
    assert "withheld" in page.text_content("h1") and page.locator("#get-table").count() == 0
    run = page.url.removeprefix(server.url)
    statuses = [
        server.get(f"/{run}/download/{kind}")[0] for kind in ("table", "codebook", "report")
    ]
    assert statuses == [404, 404, 200]
    assert server.send(f"/{run}/audit")[0] == 404
    (folder,) = (path.parent for path in server.temporary.glob("*/task-*/leaky.csv"))
    kept = {path.name for path in folder.iterdir()} - {"ready"}
    assert kept == {"leaky.csv", "schema.toml", "report.html"}

    page.locator("#advice li", has_text="Leave out").locator("button").click()
    page.wait_for_selector("#comparison")
    before, now = zip(*(compared(page, name) for name in ("For", "k", "Corrected")), strict=True)
    assert before == ("anyone", "2", "nothing") != now
    assert page.is_visible("#get-table") == (compared(page, "Safe")[1] == "pass")
    assert "Leave out" in page.text_content("#followed")
    page.click("#change")
    assert page.is_checked("[name=advice]")
    page.goto(server.url + run)
    assert "k = 2 real people" in page.text_content("#k")
    page.click("#change")
    arrive(page, "synthesize")
    assert page.locator("[name=advice]").count() == 0
    page.click("nav >> text=Columns")
    arrive(page, "columns")
    assert page.locator(".corrected, .out").count() == 0

    page.click(".brand")
    page.get_by_label("Remove leaky.csv").click()
    page.wait_for_selector("text=leaky.csv", state="detached")
    assert not any(server.temporary.rglob("leaky*")) and not folder.exists()


@pytest.fixture(scope="module")
def unseeded(tmp_path_factory):
    with workbench(tmp_path_factory.mktemp("unseeded"), "--no-browser") as running:
        yield running


@pytest.mark.parametrize("is_withheld", [False, True])
def test_narrower_recipients_get_the_very_table_that_was_judged(
    browser, unseeded, tmp_path, is_withheld
):
    with opened(browser, unseeded) as page:
        give(page, "tables", {"few.csv": people(70).select("sex", "smoker", "job")})
        page.click("#continue")
        page.click("text=More settings")
        page.set_checked("[name=require_pass]", is_withheld)
        # With so few people, about four draws in five are unclear, but pass for somebody.
        for _ in range(12):
            page.click("#run")
            arrive(page, "result")
            if page.is_visible("#safe.unclear") and page.is_visible("text=Take it for them"):
                break
            page.click("#change")
        first = page.url
        assert "roughly" in page.text_content("#advice li:has-text('Add people')")
        judged = None if is_withheld else fetch(page, "table", tmp_path / "before").read_bytes()
        assert page.is_visible("#withheld") == is_withheld
        page.click("text=Take it for them")
        assert "very table of run" in page.text_content("#same")
        assert page.is_visible("#safe.pass") and "--context" in page.text_content("#command")
        table, report, codebook = (
            fetch(page, kind, tmp_path / "after").read_bytes()
            for kind in ("table", "report", "codebook")
        )
        assert judged in (None, table) and sha256(table).hexdigest().encode() in report
        assert b"passed its privacy audit only for" in codebook
        taken = page.url
        page.goto(first)
        page.click("text=Take it for them")
        page.wait_for_url(taken)


def test_the_page_asks_what_the_file_does_not_tell(page, tmp_path):
    rng = np.random.default_rng(0)
    days = [f"{day:02}/{month:02}/2020" for day, month in rng.integers(1, 13, (60, 2))]
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        people(30).write_excel(book, "first")
        people(60).with_columns(seen=pl.Series(days)).write_excel(book, "second")
    page.set_input_files("#tables", path)
    page.get_by_role("button", name="second").click()
    page.get_by_role("button", name="The day").dispatch_event("click", {"detail": 2})
    assert page.locator("[aria-busy]").count() == 0
    page.get_by_role("button", name="The month").click()
    page.wait_for_selector("text=Written MM/DD/YYYY")
    page.click("#answers summary")
    page.select_option("#answer-date_order", "day-first")
    page.wait_for_selector("text=Written DD/MM/YYYY")
    arrive(page, "columns")

    tables, paths = hospital(40), [tmp_path / f"{n}.xlsx" for n in ("patients", "stays")]
    paths.append(tmp_path / "prescriptions.xlsx")
    for path in paths:
        with xlsxwriter.Workbook(path) as book:
            if path.stem != "prescriptions":
                DRUGS.write_excel(book, "legend")
            tables[path.stem].write_excel(book, f"all {path.stem}")
    page.click(".brand")
    page.set_input_files("#tables", paths)
    for sheet in ("all patients", "all stays"):
        page.get_by_role("button", name=sheet).click()
    arrive(page, "columns")
    assert "in 3 tables" in page.text_content(".heading")


def test_a_chance_key_and_day_numbers_are_corrected_on_the_page(page):
    numbers = pl.Series("Sample id", 1000 + 7 * (np.arange(100) % 85))
    give(page, "tables", {"first.csv": people(30)})
    arrive(page, "columns")
    seen = pl.Series("seen", np.random.default_rng(0).integers(43_000, 44_500, 100))
    drop(page, {"samples.csv": people(100).select("height", "job", numbers, seen).write_csv()})
    assert "“Sample id” were taken for one person" in page.text_content("#repeated")
    assert "in a schema" not in page.text_content("main")
    page.click("#repeated button")
    page.wait_for_selector(".heading >> text=100 people")
    assert page.locator("#repeated").count() == 0
    page.get_by_label("Kind: seen").select_option("date")
    page.wait_for_selector("text=Written YYYY-MM-DD")
    page.get_by_label("Kind: job").select_option("date")
    assert "choose another kind" in page.text_content("em.fail")


def test_a_sample_number_that_strangers_share_by_chance_costs_no_row(page):
    numbers = pl.Series("Sample id", np.random.default_rng(0).integers(1000, 2550, 500))
    give(page, "tables", {"samples.csv": people(500).select("age", "sex", "height", numbers)})
    arrive(page, "columns")
    assert "500 people" in page.text_content(".heading") and not page.locator("#repeated").count()
    assert page.get_by_label("Use: Sample id").input_value() == "drop"


def test_risk_knows_a_csv_that_was_made_here(page, tmp_path):
    give(page, "tables", {"real.csv": people(300).select("age", "sex", "height")})
    arrive(page, "columns")
    page.press("#continue", "Enter")
    page.check("[value=internal]")
    page.click("#run")
    arrive(page, "result")
    with page.expect_download() as download:
        page.click("#get-table")
    download.value.save_as(made := tmp_path / "renamed.csv")
    page.click(".brand")
    page.set_input_files("#tables", made)
    page.click("nav >> text=Risk")
    page.fill("#population", "5000")
    page.press("#population", "Enter")
    assert "synthetic table that run" in page.wait_for_selector("#alert").text_content()


def test_linked_tables_and_a_schema_can_be_dropped_in(page):
    tables = hospital(40) | {"drugs": DRUGS}
    texts = {f"{name}.csv": table.write_csv() for name, table in tables.items()}
    texts["mine.toml"] = '[columns.dose]\nrole = "drop"\n[columns.sex]\nrole = "drop"\n'
    drop(page, texts)
    assert "drugs.csv" in page.text_content("#failure")
    assert "patient_id" in page.locator("#persons label").all_text_contents()
    page.get_by_label("drugs: It is about nobody").check()
    arrive(page, "columns")
    assert page.get_by_label("Use: dose").input_value() == "drop"
    patients, stays = (
        page.locator(f".sheet:has(h2:text-is('{n}'))") for n in ("patients", "stays")
    )
    patients.get_by_label("Undo the corrections of sex").click()
    patients.locator(".corrected").wait_for(state="detached")
    arrive(page, "columns")
    assert patients.get_by_label("Use: sex").input_value() == "keep"
    assert "sex" not in patients.locator(".out h3").all_text_contents()
    assert "sex" in stays.locator(".out h3").all_text_contents()
    page.click("#continue")
    arrive(page, "synthesize")
    drop(page, {"late.csv": "a"})
    assert "under Columns" in page.text_content("#alert")
    assert page.locator("[value=epsilon]").count() == 0 and page.is_visible("[value=partner]")


def test_two_keys_link_their_tables_and_no_tick_hands_real_visits_on(page):
    tables = hospital(40)
    stays = tables["stays"].select("nights", "admitted", who="patient_id")
    give(page, "tables", {"patients.csv": tables["patients"], "stays.csv": stays})
    assert "'who' in the first seems to be 'patient_id'" in page.text_content("#failure")
    page.get_by_label("stays: It is about nobody").check()
    page.wait_for_selector("#failure >> text=cannot be handed on")
    page.get_by_label("stays: It is about nobody").uncheck()
    page.wait_for_selector("#failure >> text=no key in common")
    for name in ("patient_id", "who"):
        page.get_by_label(name, exact=True).select_option("true")
    arrive(page, "columns")
    assert "a row of 'patients', by 'who'" in page.text_content("main")


def test_the_tick_of_a_table_about_nobody_can_be_taken_back(page):
    give(page, "tables", {"patients.csv": hospital(40)["patients"], "drugs.csv": DRUGS})
    page.get_by_label("drugs: It is about nobody").check()
    arrive(page, "columns")
    page.get_by_label("drugs: It is about nobody").uncheck()
    arrive(page, "reading")
    page.reload()
    assert not page.get_by_label("drugs: It is about nobody").is_checked()
    assert page.locator("#continue").count() == 0


def to_private_form(page, tables):
    page.click(".brand")
    give(page, "tables", tables)
    page.click("#continue")
    page.check("[value=epsilon]")
    arrive(page, "synthesize")


def test_a_private_run_takes_nothing_from_the_rows_and_its_epsilon_is_remembered(page, tmp_path):
    real = visits(300).select(
        "sex", who=pl.format("p{}@example.org", "patient_id"), student=pl.col("day") % 2
    )
    to_private_form(page, {"once.csv": real})
    assert page.locator("[name=leave_out]").count() == 3
    assert page.locator("[name=leave_out]:checked").count() == 0
    assert "guess “student” by its name" in page.text_content("#person :checked")
    page.select_option("#person", label="No column is a person’s key")
    page.fill("#epsilon", "1,5")
    page.click("#run")
    arrive(page, "result")
    assert pl.read_csv(fetch(page, "table", tmp_path)).columns == real.columns
    schema = tomllib.loads(fetch(page, "schema", tmp_path).read_text())
    assert schema["columns"] == {"student": {"person": False}}

    page.click(".brand")
    page.get_by_label("Remove once.csv").click()
    page.wait_for_selector("text=once.csv", state="detached")
    for name, spent in (("twice.csv", "1.5"), ("thrice.csv", "2.5")):
        to_private_form(page, {name: real})
        assert f"so far: {spent}." in page.text_content("#not-covered")
        page.select_option("#person", "who")
        page.click("#run")
        arrive(page, "result")
        assert "--person who" in page.text_content("#command")
    to_private_form(page, {"other.csv": real.head(900)})
    assert "so far" not in page.text_content("#not-covered")
    assert "Spent on other files" in page.text_content("#not-covered")


def test_a_weak_proof_keeps_its_warning_and_a_failed_table_is_withdrawn(browser, unseeded):
    # With a seed, there would be no proof.
    real, server = people(600).select("sex", "job", "smoker"), unseeded
    with opened(browser, server) as page:
        to_private_form(page, {"real.csv": real})
        page.fill("#epsilon", "20")
        page.click("#run")
        arrive(page, "result")
        assert page.is_visible("#guarantee.check") and page.is_visible("#get-table")
        assert "Do not publish" in page.text_content(".verdict >> nth=0 >> h2")
        assert "epsilon of at most 3" in page.text_content("#sharing li")
        page.click("#audit-own")
        page.wait_for_selector("#safe")
        # One audit in twenty may fail by chance, which is no green box either.
        assert page.is_visible("#safe.fail") or "promises little" in page.text_content(
            "#safe.check"
        )
        assert "higher epsilon" not in page.text_content("main")

        # No epsilon is sure to fail, so the table's file is made a copy of people.
        leaky = people(600).select("sex", "job", "smoker", "age", "height", "income")
        to_private_form(page, {"leaky.csv": leaky})
        page.click("#run")
        arrive(page, "result")
        made = page.url
        leaky.write_csv(next(server.temporary.rglob("leaky_synthetic.csv")))
        # Both files come back under other names.
        page.click(".brand")
        give(page, "tables", {"again.csv": leaky})
        page.click("nav >> text=Audit")
        give(page, "synthetic", {"mine.csv": leaky})
        page.wait_for_selector(".given")
        page.click("#run")
        page.wait_for_selector("#safe.fail")
        page.goto(made)
        assert page.is_visible("#safe.fail") and page.locator(".pass, #get-table").count() == 0
        run = made.removeprefix(server.url)
        assert [server.get(f"/{run}/download/{kind}")[0] for kind in ("table", "codebook")] == [
            404
        ] * 2


def test_a_run_outlives_its_page_and_can_be_cancelled_or_die(page, server):
    def start_and_hold():
        (worker,) = server.workers
        worker.suspend()
        page.click("#run")
        page.wait_for_selector("main#progress")
        return worker

    page.keyboard.press("Tab")
    page.press("#example", "Enter")
    arrive(page, "columns")
    assert "3,000 people" in page.text_content(".heading")
    page.click("#continue")
    form, worker = page.url, start_and_hold()
    run = page.url
    page.reload()
    page.go_back()
    page.click("#run")
    page.wait_for_url(run)

    other = page.context.new_page()
    other.goto(form)
    other.check("[value=partner]")
    other.click("#run")
    assert "under way" in other.wait_for_selector("#alert").text_content()
    other.goto(run)
    scratch = Path(worker.environ()["TMPDIR"])
    assert scratch.is_relative_to(server.temporary)
    page.click("#cancel")
    assert "cancelled" in page.text_content("#failure") == other.text_content("#failure")
    assert not worker.is_running() and not scratch.exists()

    start_and_hold().kill()
    assert "out of memory" in page.text_content("#failure")
    assert not any(server.temporary.glob("*/task-*/clinic.csv"))


def test_an_audit_and_a_risk_in_the_same_window(page, server, tmp_path):
    real, unused = people(400).select("age", "sex", "height", "weight").iter_slices(200)
    give(page, "tables", {"real.csv": real})
    page.click("nav >> text=Audit")
    page.click("#run")
    assert "synthetic table first" in page.wait_for_selector("#alert").text_content()
    give(page, "synthetic", {"real.csv": real})
    page.wait_for_selector(".given")
    give(page, "holdout", {"mistaken.csv": unused})
    page.get_by_label("Remove: Real people who were not used").click()
    page.wait_for_selector("input#holdout", state="attached")
    assert not any(server.temporary.rglob("mistaken.csv"))
    give(page, "holdout", {"unused.csv": unused})
    page.wait_for_selector("text=unused.csv")
    page.reload()
    page.click("#run")
    arrive(page, "result")
    assert page.is_visible("#safe.fail") and page.locator("#get-table").count() == 0

    page.click("nav >> text=Risk")
    page.fill("#population", "200")
    page.press("#population", "Enter")
    arrive(page, "result")
    assert "--known age,sex --population 200" in page.text_content("#command")
    assert "unique" in page.text_content(".verdict") and "sosie" not in page.text_content(
        ".verdict"
    )
    page.click("#change")
    page.fill("#population", "5,000,000")
    page.press("#population", "Enter")
    assert "Do not publish" in page.text_content("#headline.check h2")
    assert "cannot know who is in the table" in page.text_content("#recipients")

    sosie.synthesize(real, audit=False).save(made := tmp_path / "made.xlsx")
    page.click(".brand")
    page.set_input_files("#tables", made)
    page.click("nav >> text=Risk")
    page.fill("#population", "200")
    page.press("#population", "Enter")
    assert "says that it is a synthetic table" in page.text_content("#failure")


def test_another_site_gets_nothing_even_with_the_address(browser, server, tmp_path):
    Path(tmp_path, "index.html").write_text(f'<iframe src="{server.url}"></iframe>')
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as other, browser.new_context() as context:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        assert page.frames[1].locator("#example").count() == 0
        page.evaluate(
            "to => fetch(to, {method: 'POST', mode: 'no-cors'}).catch(() => {})",
            server.url + "quit",
        )
        page.goto(server.url)
        assert page.is_visible("#example")
        context.close()
        other.shutdown()
