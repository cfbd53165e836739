"""Having contestants answer a suite: the plan, its cost, and the calls."""
