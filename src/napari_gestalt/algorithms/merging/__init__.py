"""Hierarchies of regions, by adaptive DBSCAN."""
