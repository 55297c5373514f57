"""Pretrained weight files: where they come from, and what they hold."""
