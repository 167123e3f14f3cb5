"""The default recipe's model, and its closed-form cross-validation."""
