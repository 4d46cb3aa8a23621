"""What the hazards that plant somebody's text have in common."""
