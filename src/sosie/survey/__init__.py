"""Randomised-response surveys: each answer is changed at random before it leaves the respondent.

What is sent is a *report*. `definition` reads a survey file, `designs` say how answers become
reports, and `estimates`, `regression` and `compliance` work back from many reports to the truth.
"""
