"""The identities that an engine holds in memory, and their synchronization with the store."""
