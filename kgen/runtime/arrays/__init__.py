"""The kinds of array that a call takes, each seen as an address, a shape and strides."""

from kgen.runtime.arrays.raw import DeviceArray
from kgen.runtime.arrays.view import Abstract, Region

__all__ = ["Abstract", "DeviceArray", "Region"]
