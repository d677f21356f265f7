"""Walk videos: decoding, pretrained embeddings and the one pass that yields every view."""
