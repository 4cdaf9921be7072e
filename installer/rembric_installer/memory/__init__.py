"""``rembric-memory``. The modules here return results; ``main`` and ``cli`` print them."""
