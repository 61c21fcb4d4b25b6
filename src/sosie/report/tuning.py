"""The report of privacy and utility against k."""

from sosie.release.results import Tuning
from sosie.report.pages import render


def tuning_page(tuning: Tuning) -> str:
    return render("tuning.html", tuning=tuning)
