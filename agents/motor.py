"""The name by which the manual gives the CMAC of a body."""

from .body.motor import designed

__all__ = ["designed"]
