"""The loopback server through which an unmodified agent's model calls pass."""
