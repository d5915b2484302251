"""The trainer process, which schedules jobs and runs them."""
