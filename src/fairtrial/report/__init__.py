"""Shows results to people and to other tools. Text from cases, targets and models stays text."""
