"""The review gate: an attacker and independent judges look at the work, and code enforces the score."""
