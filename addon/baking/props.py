"""Key the object that is moved, on its own location and rotation, so that any exporter takes it.

Whatever else placed it is switched off as the motion starts, and its parent's motion is made up for.
"""

from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from mathutils import Euler

from ...planning_core.arrays import Floats
from ...planning_core.errors import InputError
from ...planning_core.geometry.rigid import all_placed
from ...planning_core.geometry.rotations import inverse, nearest_rotations, norm, to_quaternions
from ...planning_core.motion.keyframing import thin_keys
from ...planning_core.motion.motion import Motion, Phase
from ..cargo import Cargo
from ..fixtures.marks import UNLOCKED
from ..frames import visiting
from ..rig import Rig
from . import curves
from .channels import Channel, held_channels, present_rotation, rotation_property, rotation_values
from .keys import Keying, Tables
from .playback import sampled

HOLD = "Motionwright Hold"
_FIT, _ASTRAY = 0.0001, 0.0008  # metres


class PropBake:
    def __init__(self, keying: Keying, cargo: Cargo, keys: str, skipped: int = 0) -> None:
        """Take note of the object as it is where its keys start, which is so many frames into the motion."""
        self._skipped = skipped
        self._keying, self._cargo, self._fit = keying, cargo, _FIT * (keys == "sparse")
        obj: Any = keying.obj
        with visiting(keying.scene, obj, keying.start):
            self._basis, self._turn = np.array(obj.matrix_basis, float), present_rotation(obj)
            self._first = {
                name: np.array(getattr(obj, name), float)
                for name in ("location", rotation_property(obj), "scale")
            }
            # Each is a switch, with its value until the start and from then on.
            self._switches = {
                each.path_from_id("influence"): (each.influence, 0.0)
                for each in obj.constraints
                if each.enabled
            }
            if obj.rigid_body and obj.rigid_body.type == "ACTIVE":
                self._switches["rigid_body.kinematic"] = float(obj.rigid_body.kinematic), 1.0
            # Under a strip the lock's own keys play on, so that taking them away locks it again.
            passed = [UNLOCKED] * (keying.output == "strip")
            self._held = held_channels(obj, {*self._first, *self._switches, *passed})
            self._settings = [(each, "influence", each.influence) for each in obj.constraints]
            self._settings += (
                [(obj.rigid_body, "kinematic", obj.rigid_body.kinematic)] if obj.rigid_body else []
            )

    def write(self, motion: Motion, rigs: dict[bpy.types.Object, Rig], rollback: ExitStack) -> None:
        """The rigs must have their keys.

        Raises:
            InputError: Blender does not play the keys as planned.
        """
        keying, cargo = self._keying, self._cargo
        wanted = cargo.matrices(motion.props[cargo.prop.name][self._skipped :])
        phases = [
            Phase(label, max(first - self._skipped, 0), last - self._skipped)
            for label, first, last in motion.phases
            if last > self._skipped
        ]
        holders = [
            (armature, rig.body.skeleton.names[each.joint])
            for armature, rig in rigs.items()
            for each in motion.partners.get(rig.name, motion).attachments
            if each.last == len(motion) - 1 and each.prop == cargo.prop.name
        ]
        # A hand that goes on playing its animation takes the object along from the end of the task.
        wanted = wanted[: phases[-1].last + 1] if holders else wanted
        for setting in self._settings:
            rollback.callback(setattr, *setting)
        with keying.session(rollback):
            bases = np.linalg.inv(self._spaces(len(wanted))) @ wanted
            tables = self._tables(bases, [phase.last for phase in phases])
            tables |= self._attach(holders[0], len(wanted) - 1, rollback) if holders else {}
            action = keying.place(tables, rollback)
            frames = np.unique(
                np.r_[np.arange(0, len(wanted), 4), motion.arrival - self._skipped, len(wanted) - 1]
            )
            errors = (
                cargo.to_plan
                @ (self._played(frames) - wanted[frames])
                @ np.linalg.inv(cargo.to_plan @ cargo.matrix)
                @ cargo.prop.start
            )
            if norm(all_placed(errors, cargo.prop.extremes)).max() > _ASTRAY * max(
                next(iter(rigs.values())).body.scale, 1
            ):
                raise astray_prop_error(keying.obj)
            keying.accept(action, tables, phases, keying.start + phases[-1].last)

    def _played(self, frames: Any) -> Floats:
        scene, obj, start = self._keying.scene, self._keying.obj, self._keying.start
        matrices = sampled(
            scene,
            obj,
            start + np.asarray(frames),
            lambda graph: np.array(obj.evaluated_get(graph).matrix_world),
        )
        return np.array(matrices, float)

    def _spaces(self, count: int) -> Floats:
        """Return for each frame the (4, 4) space in which the object's own transform counts."""
        if self._keying.obj.parent is None:
            return np.eye(4)
        with ExitStack() as trial:
            self._keying.place(self._tables(None, []), trial)
            return self._played(range(count)) @ np.linalg.inv(self._basis)

    def _channels(self, bases: Floats | None) -> list[Channel]:
        """Return what gives the object some (F, 4, 4) local matrices, or else keeps the one that it has."""
        obj: Any = self._keying.obj
        values, turning = {name: first[None] for name, first in self._first.items()}, rotation_property(obj)
        sizes = norm(inverse(self._basis[:3, :3]))
        if bases is not None:
            signs = np.sign(self._first["scale"] * obj.delta_scale)
            turns = inverse(_delta_turn(obj) @ np.array(self._turn.to_matrix())) @ nearest_rotations(
                bases[:, :3, :3] * signs
            )
            values["location"] = self._first["location"] + bases[:, :3, 3] - self._basis[:3, 3]
            values[turning] = rotation_values(
                obj.rotation_mode, self._first[turning], self._turn, to_quaternions(turns)
            )
            factors = norm(inverse(bases[:, :3, :3])) / sizes
            if np.abs(factors - 1).max() > 1e-5:
                values["scale"] = self._first["scale"] * factors
            sizes = norm(inverse(bases[0, :3, :3]))
        metres = float(norm(inverse((self._cargo.to_plan @ self._cargo.matrix)[:3, :3])).max() / sizes.max())
        lever = float(norm(self._cargo.prop.corners).max())
        units = {
            "location": 1 / metres,
            turning: 0.5 / lever,
            "scale": float(np.abs(self._first["scale"]).min()) / lever,
        }
        return [
            Channel(name, tuple(range(each.shape[1])), curves.TRANSFORMS, each, self._fit * units[name])
            for name, each in values.items()
        ]

    def _tables(self, bases: Floats | None, stops: list[int]) -> Tables:
        start, tables = self._keying.start, {}
        # What is switched off changes what the object's own transform has to be, in the same instant.
        jumps = any(before != after for before, after in self._switches.values())
        for path, indices, group, values, tolerance, _ in (*self._channels(bases), *self._held):
            keys = thin_keys(values, tolerance, stops, moving_ends=self._skipped > 0)
            for component, index in enumerate(indices):
                table = curves.component_table(keys, component, start)
                is_switched = jumps and path in self._first
                tables[path, index] = (
                    group,
                    curves.after_a_step(self._first[path][index], table) if is_switched else table,
                )
        for path, (before, after) in self._switches.items():
            tables[path, 0] = "", curves.step(start, before, after)
        return tables

    def _attach(self, holder: tuple[bpy.types.Object, str], last: int, rollback: ExitStack) -> Tables:
        """Let the object go with a bone from the last of its keys on."""
        keying = self._keying
        keying.scene.frame_set(keying.start + last)
        constraint: Any = keying.obj.constraints.new("CHILD_OF")
        rollback.callback(keying.obj.constraints.remove, constraint)
        constraint.name, constraint.influence, (constraint.target, constraint.subtarget) = (
            HOLD,
            0.0,
            holder,
        )
        shown: Any = constraint.target.evaluated_get(bpy.context.evaluated_depsgraph_get())
        constraint.inverse_matrix = (
            shown.matrix_world @ shown.pose.bones[constraint.subtarget].matrix
        ).inverted()
        constraint.set_inverse_pending = False
        table = curves.step(keying.start + last, 0.0, 1.0)
        table[0, curves.FRAME] = keying.start
        return {(constraint.path_from_id("influence"), 0): ("", table)}


def _delta_turn(obj: Any) -> Floats:
    if obj.rotation_mode == "QUATERNION":
        return np.array(obj.delta_rotation_quaternion.normalized().to_matrix())
    if obj.rotation_mode == "AXIS_ANGLE":
        return np.eye(3)
    return np.array(Euler(obj.delta_rotation_euler[:], obj.rotation_mode).to_matrix())


def astray_prop_error(obj: bpy.types.Object) -> InputError:
    return InputError(f'"{obj.name}" does not follow the plan. {_remedy(obj)}')


def _remedy(obj: Any) -> str:
    if any(not each.mute for each in obj.animation_data.drivers):
        return "Turn off the drivers on it."
    if not obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).is_evaluated:
        return "Enable it in the viewport."
    if obj.rigid_body:
        return "Free the rigid body world's bake, or remove its rigid body."
    if obj.parent or len(obj.constraints):
        return "A parent or a target that is scaled unevenly shears it. Apply that scale."
    return "Unmute or unsolo its NLA tracks."
