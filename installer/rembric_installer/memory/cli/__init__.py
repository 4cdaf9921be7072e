"""Each command's questions and wording."""
