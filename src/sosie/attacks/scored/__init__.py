"""Attacks that give each person a score, which is then compared between members and controls."""
