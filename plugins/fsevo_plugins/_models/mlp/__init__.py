"""The torch networks behind the `mlp` classifier, its evaluator and the `annwa` filter."""
