"""The process that `isolation.isolated` starts."""

from .isolation import serve

serve()
