"""Faults that the user can put right. Their text is one line that names the cause."""


class SpindriftError(Exception):
    """A bake could not go on."""


class InputError(SpindriftError):
    """The scene, a file or an option is wrong."""


class SpindriftWarning(UserWarning):
    """A script's result may not be what was meant."""


class Stopped(Exception):
    """The user has asked for the work to end."""


class DeviceError(SpindriftError):
    """One device could not do the work, and another may. The text follows the device's name: "ran out of memory"."""


class Mishap(DeviceError):
    """It says nothing about whether the device is sound."""


class OutOfMemory(Mishap):
    def __init__(self, message: str = "ran out of memory") -> None:
        super().__init__(message)


class Unstable(SpindriftError):
    """Numbers are no longer finite. The cause is the scene, or a GPU that has failed without saying so."""

    def __init__(self, message: str = "The simulation became unstable. Please report this scene") -> None:
        super().__init__(message)
