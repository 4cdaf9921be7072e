"""``rembric-install`` for scripts: a module for each command, with ``run(options, machine) -> int``."""
