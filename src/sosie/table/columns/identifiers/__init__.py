"""Find the columns that would name real people, and so are left out of a release."""
