"""The built-in plugins: a folder per kind, a file per plugin, shared code in private modules."""
