"""Records the files that an agent changes, so that the changes can be shown and undone."""
