"""``rembric-install`` for scripts: one module for each command, each with ``run(options, machine) -> int``."""
