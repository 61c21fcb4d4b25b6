"""Make up the patients of the example table. No row describes a real person."""

import csv
import io

import numpy as np
from numpy.typing import NDArray

from sosie.example import SEED

PATIENTS = 3000
"""About the fewest with whom the audit passes the table for open release at the default k."""
REGIONS = np.array(["North", "East", "South", "West", "Islands"])
TREATMENTS = np.array(["standard", "intensive", "combined"])
RELAPSE_HAZARD_RATIOS = np.array([1.0, 0.75, 0.55])
DAILY_COSTS = np.array([420.0, 610.0, 780.0])
FIRST_ADMISSION = np.datetime64("2021-01-01")
STUDY_END = np.datetime64("2025-06-30")


def happens(log_odds: NDArray[np.float64], rng: np.random.Generator) -> NDArray[np.bool_]:
    return rng.logistic(size=len(log_odds)) < log_odds


def fixed(values: NDArray[np.float64], decimals: int = 0) -> NDArray[np.str_]:
    return np.char.mod(f"%.{decimals}f", values)


def make_patients(n: int, rng: np.random.Generator) -> dict[str, NDArray[np.generic]]:
    """Draw each column from those before it, and return them as they are to be written."""
    number = 100_000 + np.sort(rng.choice(4 * n, n, replace=False))
    region = rng.choice(len(REGIONS), n, p=[0.31, 0.24, 0.26, 0.16, 0.03])
    male = rng.random(n) < 0.48
    age = np.round(18 + 77 * rng.beta(np.array([3.0, 2.7, 3.6, 3.0, 4.2])[region], 2.8))
    decades = (age - 55) / 10

    smoker = happens(-1.4 + 0.45 * male - 0.2 * decades + 0.4 * (region == 0), rng)
    cigarettes = np.ceil(rng.gamma(3, 3.6 + 1.2 * male))
    # People report larger counts in round numbers.
    cigarettes = np.where(cigarettes > 12, 5 * np.round(cigarettes / 5), cigarettes)
    height = rng.normal(163.5 + 13 * male - 0.9 * decades, 6.5)
    bmi = rng.lognormal(np.log(26.5) + 0.018 * decades - 0.008 * decades**2 - 0.03 * smoker, 0.16)
    weight = bmi * (height / 100) ** 2
    systolic = rng.normal(128 + 5 * decades + 0.9 * (bmi - 26) + 3 * male + 4 * smoker, 12)
    cholesterol = rng.lognormal(np.log(5.1) + 0.03 * decades + 0.008 * (bmi - 26), 0.17)
    diabetes = happens(-2.1 + 0.45 * decades + 0.15 * (bmi - 26), rng)
    untested = happens(-2.3 - 0.4 * decades - 1.2 * diabetes, rng)

    # Sicker patients get the stronger treatments, so a crude comparison understates their effect.
    severity = 0.02 * (systolic - 130) + 0.7 * diabetes
    treatment = np.digitize(rng.logistic(severity), [-0.1, 1.3])
    admitted = FIRST_ADMISSION + rng.integers(3 * 365, size=n)
    nights = 1 + rng.poisson(rng.gamma(2, np.exp(0.6 + 0.15 * decades + 0.35 * diabetes)))
    discharged = admitted + nights
    cost = (600 + nights * DAILY_COSTS[treatment]) * rng.lognormal(0, 0.3, n)

    hazard_ratio = RELAPSE_HAZARD_RATIOS[treatment] * np.exp(
        0.22 * decades + 0.5 * smoker + 0.45 * diabetes + 0.008 * (systolic - 130)
    )
    # Weibull times with one shape for everybody have proportional hazards.
    to_relapse = 1700 * (rng.exponential(size=n) / hazard_ratio) ** (1 / 1.2)
    to_last_visit = np.minimum((STUDY_END - discharged).astype(int), rng.exponential(4000, n))

    return {
        "patient_id": np.char.mod("P%d", number),
        "age": fixed(age),
        "sex": np.where(male, "male", "female"),
        "region": REGIONS[region],
        "smoker": np.where(smoker, "yes", "no"),
        "cigarettes_per_day": np.where(smoker, fixed(cigarettes), ""),
        "height_cm": fixed(height),
        "weight_kg": fixed(weight, 1),
        "systolic": fixed(systolic),
        "cholesterol": np.where(untested, "", fixed(cholesterol, 1)),
        "diabetes": np.where(diabetes, "yes", "no"),
        "treatment": TREATMENTS[treatment],
        "admitted": np.datetime_as_string(admitted),
        "discharged": np.datetime_as_string(discharged),
        "cost": fixed(cost, 2),
        "followup_days": fixed(np.ceil(np.minimum(to_relapse, to_last_visit))),
        "relapse": (to_relapse <= to_last_visit).astype(int),
    }


def clinic_csv() -> bytes:
    columns = make_patients(PATIENTS, np.random.default_rng(SEED))
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))
    return text.getvalue().encode()
