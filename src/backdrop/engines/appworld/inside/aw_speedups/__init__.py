"""Patches that make AppWorld faster. Tests check that no reply or verdict differs from stock."""
