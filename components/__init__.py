"""Interface parts that pages share. They draw what they are given, and fetch nothing."""
