"""What rests on too few people: the floor, outliers, rounding and influence. Arrays only."""
