"""Sizes past which input is refused at once. The hook client imports this, so it imports nothing."""

KB = 1024
MB = 1024 * KB

CONFIG_BYTES = 32 * MB
CONFIG_DEPTH = 200
PAYLOAD_BYTES = 16 * MB
MEMORY_BYTES = 64 * KB
REPLY_BYTES = 4 * MB
OUTBOX_BYTES = 256 * MB
