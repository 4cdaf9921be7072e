"""What runs when a person or a script asks: the installer, the doctor and ``rembric-memory``."""
