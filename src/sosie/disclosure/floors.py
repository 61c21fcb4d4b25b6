"""How many people must stand behind a value or a figure before it is shown."""

FEW_PEOPLE = 10
"""No message, report or file shows a value that fewer people than this hold."""
