"""The Remembrance skills registry, which can be on beside any backend."""
