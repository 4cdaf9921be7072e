"""The terminal interface. It renders plans, findings and memories, and decides nothing."""
