"""Any table of trials, such as choices between two sides."""
