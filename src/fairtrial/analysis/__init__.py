"""What the recorded trials add up to."""
