"""Building families, proving them, and their format on disk."""
