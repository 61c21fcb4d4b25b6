"""Write clinic.csv, the workbench's example. No row describes a real person."""

import argparse
from pathlib import Path

from sosie.workbench.example import write_clinic

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("output", nargs="?", type=Path, default=Path(__file__).with_name("clinic.csv"))
write_clinic(parser.parse_args().output)
