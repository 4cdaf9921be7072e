"""What the hosts are connected to: a backend, the registry, and a Rembric server of the user's own."""
