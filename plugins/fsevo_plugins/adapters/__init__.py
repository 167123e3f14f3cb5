"""Adapters that turn third-party functions and classes into plugins."""
