"""Prize-money ratings: purse spreading, season indices, country weights and coverage."""
