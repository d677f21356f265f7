"""Clusters, base models, the stack, the registry and the gate."""
