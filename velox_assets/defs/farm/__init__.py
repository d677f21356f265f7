"""Past one machine: batches of media go to Celery workers, and every other step stays with its run."""
