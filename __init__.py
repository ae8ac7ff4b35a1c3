"""Spindrift, the Blender extension. Importing this package needs neither Blender nor the kernels."""


def register() -> None:
    from .addon import registration

    registration.register()


def unregister() -> None:
    from .addon import registration

    registration.unregister()
