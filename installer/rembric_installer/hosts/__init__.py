"""The hosts: their manifests, where their files are, and what an install wants in them."""
