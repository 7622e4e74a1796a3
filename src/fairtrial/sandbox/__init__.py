"""Processes, their workspaces and their isolation."""
