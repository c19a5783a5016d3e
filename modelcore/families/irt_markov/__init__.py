"""`irt-markov`: daily diaries."""
