"""One result, fresh or loaded, of any task. It is data: nothing here computes or words it."""
