"""The part of MCP that we speak: the local server, the relay, and the client and transports they share."""
