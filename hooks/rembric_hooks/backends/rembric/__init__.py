"""A team's self-hosted Rembric server."""
