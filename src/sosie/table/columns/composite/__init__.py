"""Cells that hold more than one plain value, such as `128/79`, `88 kg` or `Cough;Fever`."""
