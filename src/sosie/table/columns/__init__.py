"""From cells to columns: their kinds, their spelling, and which ones point at a person."""
