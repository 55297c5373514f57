"""Whether two clips are the same recording."""
