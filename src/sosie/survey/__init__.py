"""Surveys whose answers are randomised before they leave the respondent."""
