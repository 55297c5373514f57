"""The networks that won the challenge in later years, ported from PyTorch."""
