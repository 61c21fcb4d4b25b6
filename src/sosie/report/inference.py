"""The pages of coupled chains and of a mixture test."""

from sosie.report.pages import render
from sosie.stats.hmc.sampler import Sampled
from sosie.stats.mixture import MixtureFit


def chains_page(found: Sampled) -> str:
    return render("inference/chains.html", found=found)


def mixture_page(found: MixtureFit) -> str:
    return render("inference/mixture.html", found=found)
