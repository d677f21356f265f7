"""Race results and sale catalogues, from users' files into the record."""
