"""What runs inside an agent's session. Nothing here imports the installer."""

__version__ = "0.1.0"
