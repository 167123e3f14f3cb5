"""The data containers, the plugin protocols, and the rules that every layer shares."""
