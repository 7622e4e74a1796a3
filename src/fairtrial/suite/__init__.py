"""The suite file and its cases."""
