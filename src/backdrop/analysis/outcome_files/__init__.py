"""Outcome tables from elsewhere, as people and spreadsheets save them."""
