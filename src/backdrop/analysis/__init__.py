"""Estimators, as pure functions of outcome rows."""
