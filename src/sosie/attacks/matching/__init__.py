"""The ways in which attacks match a real person to released rows."""
