"""A folder of C that listens on a microcontroller with TensorFlow Lite Micro, and the RAM that it needs."""

from asc_keras.deploy.micro.folder import MicroFolder, check_folder, write_micro_folder
from asc_keras.deploy.micro.memory import Ram, estimate_ram
from asc_keras.deploy.micro.plan import Plan
from asc_keras.deploy.micro.planning import plan_for

__all__ = ["MicroFolder", "Plan", "Ram", "check_folder", "estimate_ram", "plan_for", "write_micro_folder"]
