"""What rests on too few people: floors, outliers, rounding, influence and noise. Arrays only."""
