"""The champion's probability for every lot."""
