"""The HTTP service: it follows the database and answers from memory."""
