"""Statistics that know nothing of privacy: projection, neighbours, trees, intervals."""
