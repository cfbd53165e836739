"""A model's votes and grades on a suite's stored answers."""
