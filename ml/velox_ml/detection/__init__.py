"""Finding the horse in a picture, with pretrained networks alone."""
