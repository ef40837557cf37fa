"""A result as wide tables and JSON, for people and their programs. Only here is meaning put into names."""
