"""Rules that pass or fail an output, with no voter."""
