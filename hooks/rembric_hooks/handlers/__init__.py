"""What each event does, the same for every host and backend."""
