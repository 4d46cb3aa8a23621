"""The release gate: thresholds and outcome rows in, a verdict out."""
