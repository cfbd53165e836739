"""From checks and votes to a decision. docs/deciding.md is the manual.

sheet     every answer's state, sameness and grade, kept while the suite stays as it is
pairing   two contestants case by case, and the count of their votes
trials    each candidate by each criterion: `by_checks`, `by_votes`
decision  the same as plain data, which `words` and `ci_files` write out
"""
