"""The example table is what its script makes."""

import subprocess
import sys
from pathlib import Path


def test_script_reproduces_the_clinic_table(clinic: Path, tmp_path: Path) -> None:
    remade = tmp_path / "clinic.csv"
    subprocess.run([sys.executable, clinic.with_name("make_clinic.py"), remade], check=True)
    assert remade.read_text().splitlines() == clinic.read_text().splitlines()
