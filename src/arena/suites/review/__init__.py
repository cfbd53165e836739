"""People's blind votes on a suite's stored answers."""
