"""Agent programs, one file each: how it is started, and how its account of a session is read."""
