"""One set of answers and tables, for the terminal, a notebook and the report."""
