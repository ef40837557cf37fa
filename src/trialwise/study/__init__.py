"""Many units, from their input to a results folder: one runner, and what each task gives it."""
