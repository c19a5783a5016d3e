"""What makes Symptrace a server: the store, the cache, jobs, and who may see what."""
