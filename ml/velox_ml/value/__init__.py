"""What a lot should cost, and which lots look cheap for their chance."""
