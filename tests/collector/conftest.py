import json
import re
from pathlib import Path

import pytest
from servers import serving

from sosie.documents import read_toml
from sosie.survey.definition import build_survey


@pytest.fixture(scope="session")
def survey_file():
    return Path(__file__).with_name("survey.toml")


@pytest.fixture(scope="session")
def survey(survey_file):
    return build_survey(read_toml(survey_file, "survey file"))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("collector") / "answers.sqlite"


@pytest.fixture(scope="module")
def server(survey_file, store):
    with serving("survey", "serve", survey_file, "--store", store) as running:
        yield running


@pytest.fixture(scope="session")
def collection_of():
    def read(server):
        html = server.request("GET", "/")[2].decode()
        return json.loads(re.search('id="survey">(.*?)</script>', html)[1])["collection"]

    return read
