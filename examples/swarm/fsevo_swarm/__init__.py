"""fsevo imports every public module of the package that the entry point names."""
