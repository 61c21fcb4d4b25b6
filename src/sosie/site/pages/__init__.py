"""The web pages of the researcher and the steward, and the page of a certificate."""
