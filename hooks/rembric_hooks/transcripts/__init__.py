"""Reading what was typed and answered from the files in which hosts keep their sessions."""
