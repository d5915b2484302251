"""What a trainer publishes and a service loads: the same parts for every model."""
