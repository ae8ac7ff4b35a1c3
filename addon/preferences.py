"""The add-on's preferences. They belong to the user, so that no .blend ever names a program."""

import bpy

from . import EXTENSION


class SpindriftPreferences(bpy.types.AddonPreferences):
    bl_idname = EXTENSION
    __annotations__ = {
        "solver_python": bpy.props.StringProperty(
            name="Solver Python",
            description="A Python that has the solver's requirements installed. Leave empty to use Blender's own",
            subtype="FILE_PATH",
        )
    }

    def draw(self, _context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        self.layout.prop(self, "solver_python", placeholder="Blender's own")


def solver_python() -> str:
    return bpy.context.preferences.addons[EXTENSION].preferences.solver_python
