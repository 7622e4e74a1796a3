"""Reading and writing users' text: YAML, tables, templates, patterns and masking."""
