"""Projects with planted defects, and how well a panel of reviewers finds them."""
