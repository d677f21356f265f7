"""Users' files to typed tables, plus rejected rows with reasons."""
