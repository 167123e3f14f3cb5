"""Statistics that filters, fitness functions and decisions share."""
