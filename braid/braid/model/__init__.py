"""What a trainer publishes, and how it scores the live records."""
