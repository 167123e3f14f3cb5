"""The search: configuration, loop, archive, budget and journal."""
