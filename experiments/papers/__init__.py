"""The tables and claims of the two papers, as sweeps of the `fsevo` command."""
