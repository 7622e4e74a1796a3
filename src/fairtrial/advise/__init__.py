"""Models advise, and never decide. All that is written here is a proposal, kept outside every run and suite."""
