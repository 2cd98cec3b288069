"""Hand a Model to MuJoCo."""

from typing import Any

import mujoco
import numpy as np

from ..motion.easing import GRAVITY
from .model import Model

FRICTION = 1.0
# Bits for MuJoCo's `contype` and `conaffinity`. Links collide with the scenery, and not with each other.
BODY, SCENERY = 1, 2

# MuJoCo would otherwise write its warnings to a file in the user's working folder. `has_diverged` tells.
if mujoco.get_mju_user_warning() is None:
    mujoco.set_mju_user_warning(lambda _: None)


def describe(model: Model, step: float) -> Any:
    """Return an MjSpec with the Model alone, for a time step in its seconds.

    Link i becomes body i + 1, whose frame is at its pivot and in the neutral pose unturned. Hinge i has
    actuator i, whose control is the angle that it pulls towards. The root has no actuator.
    """
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.option.timestep, spec.option.gravity = step, [0, 0, -GRAVITY]
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    # MuJoCo would otherwise restart a simulation that diverges, and carry on as if it had not.
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET
    spec.default.geom.solref = spec.default.joint.solref_limit = [max(2 * step, 0.008), 1]
    spec.default.geom.solimp = [0.95, 0.99, 0.001, 0.5, 2]
    spec.default.geom.friction = [FRICTION, 0, 0]
    spec.default.geom.contype, spec.default.geom.conaffinity = SCENERY, BODY
    bodies: list[Any] = []
    for link, pivot in zip(model.links, model.pivots, strict=True):
        is_root = link.parent < 0
        body = (spec.worldbody if is_root else bodies[link.parent]).add_body(
            pos=pivot if is_root else pivot - model.pivots[link.parent],
            mass=link.mass,
            ipos=link.centre - pivot,
            fullinertia=link.inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]],
            explicitinertial=True,
        )
        bodies.append(body)
        if is_root:
            body.add_freejoint()
        for hinge in link.hinges:
            # Users' names stay out of the engine, where they would have to be unique.
            name = f"hinge {len(spec.actuators)}"
            body.add_joint(name=name, axis=hinge.axis, range=[hinge.low, hinge.high], armature=hinge.rotor)
            actuator = spec.add_actuator(
                target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT, forcerange=[-hinge.strength, hinge.strength]
            )
            actuator.set_to_position(kp=hinge.stiffness, kv=hinge.damping)
        for ends, radius in link.shapes:
            geom = body.add_geom(size=[radius, 0, 0], contype=BODY, conaffinity=SCENERY)
            if np.ptp(ends, axis=0).max() > 1e-4:
                geom.type, geom.fromto = mujoco.mjtGeom.mjGEOM_CAPSULE, (ends - pivot).ravel()
            else:
                geom.pos = ends[0] - pivot
    return spec


def add_floor(spec: Any, height: float = 0.0) -> None:
    """Add level ground without end."""
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], pos=[0, 0, height])


def has_diverged(data: Any) -> bool:
    """Tell whether an MjData's numbers have blown up, or are about to."""
    return not np.abs(data.qvel).max() < 500
