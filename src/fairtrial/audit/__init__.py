"""Mutation testing for graders: finds out whether a suite can be fooled, or is unfair."""
