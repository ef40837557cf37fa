"""Results in plain words and small tables, for the terminal and the report alike."""
