"""`sosie survey`: one module for each of its commands."""

from sosie.cli.groups import group
from sosie.cli.survey.compliance import compliance
from sosie.cli.survey.estimate import estimate
from sosie.cli.survey.export import export
from sosie.cli.survey.plan import plan
from sosie.cli.survey.randomise import randomise
from sosie.cli.survey.regress import regress
from sosie.cli.survey.serve import serve

app = group(
    "Ask sensitive questions, with randomised answers.",
    "sosie survey plan survey.toml --people 2000",
    *(plan, serve, export, randomise, estimate, regress, compliance),
)
