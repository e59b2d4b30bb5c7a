"""Unitree's DDS types. Names and order enter each type's hash, so they are exactly those of its SDK."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from cyclonedds.idl import make_idl_struct, types

_OCTET = getattr(types, "byte", types.uint8)  # version 11 tells a uint8 from the octet that the robot announces
_IDL = {"u1": _OCTET, "u2": types.uint16, "i2": types.int16, "u4": types.uint32, "i4": types.int32, "f4": types.float32}
_XCDR1 = b"\x00\x01\x00\x00"
_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def _layout(fields: str, **nested: np.dtype) -> np.dtype:
    """As C lays a struct out. `fields` are NAME:TYPE or NAME:TYPE:COUNT."""
    members = (field.split(":") for field in fields.split())
    return np.dtype(
        [(name, nested.get(kind, "<" + kind), tuple(map(int, n))) for name, kind, *n in members], align=True
    )


_HEAD = "head:u1:2 level_flag:u1 frame_reserve:u1 sn:u4:2 version:u4:2 bandwidth:u2"
_PARTS = {
    "MotorCmd_": _layout("mode:u1 q:f4 dq:f4 tau:f4 kp:f4 kd:f4 reserve:u4:3"),
    "BmsCmd_": _layout("off:u1 reserve:u1:3"),
    "IMUState_": _layout("quaternion:f4:4 gyroscope:f4:3 accelerometer:f4:3 rpy:f4:3 temperature:u1"),
    "MotorState_": _layout(
        "mode:u1 q:f4 dq:f4 ddq:f4 tau_est:f4 q_raw:f4 dq_raw:f4 ddq_raw:f4 temperature:u1 lost:u4 reserve:u4:2"
    ),
    "BmsState_": _layout(
        "version_high:u1 version_low:u1 status:u1 soc:u1 current:i4 cycle:u2 bq_ntc:u1:2 mcu_ntc:u1:2 cell_vol:u2:15"
    ),
}
LOW_CMD = _layout(
    f"{_HEAD} motor_cmd:MotorCmd_:20 bms_cmd:BmsCmd_ wireless_remote:u1:40 "
    "led:u1:12 fan:u1:2 gpio:u1 reserve:u4 crc:u4",
    **_PARTS,
)
LOW_STATE = _layout(
    f"{_HEAD} imu_state:IMUState_ motor_state:MotorState_:20 bms_state:BmsState_ foot_force:i2:4 foot_force_est:i2:4 "
    "tick:u4 wireless_remote:u1:40 bit_flag:u1 adc_reel:f4 temperature_ntc1:u1 temperature_ntc2:u1 power_v:f4 "
    "power_a:f4 fan_frequency:u2:4 reserve:u4 crc:u4",
    **_PARTS,
)


def _idl(layout: Any, name: str = "") -> Any:
    if layout.shape:
        return types.array[_idl(layout.base), layout.shape[0]]
    if not layout.names:
        return _IDL[layout.str[1:]]
    name = name or next(key for key, part in _PARTS.items() if part == layout)
    return make_idl_struct(name, f"unitree_go.msg.dds_.{name}", {field: _idl(layout[field]) for field in layout.names})


def _scalars(layout: Any, start: int = 0) -> Iterator[range]:
    """The bytes of each, in order."""
    if layout.shape:
        for index in range(layout.shape[0]):
            yield from _scalars(layout.base, start + index * layout.base.itemsize)
    elif layout.names:
        for name in layout.names:
            yield from _scalars(layout[name], start + layout.fields[name][1])
    else:
        yield range(start, start + layout.itemsize)


def _carrying(layout: np.dtype, name: str) -> Any:
    """A DDS type whose samples hold one NumPy `record`. Copying its bytes is far quicker than encoding each field."""
    kind, end = _idl(layout, name), 0
    in_c: Any = []
    on_wire: Any = []
    for scalar in _scalars(layout):
        end += -end % len(scalar)  # CDR aligns each scalar, and not a struct as a whole
        in_c += scalar
        on_wire += range(end, end + len(scalar))
        end += len(scalar)
    in_c, on_wire = np.array(in_c), np.array(on_wire)

    def holding(record: Any) -> Any:
        sample = object.__new__(kind)
        sample.record = record
        return sample

    def serialize(sample: Any, **_: Any) -> bytes:
        payload = np.zeros(end, np.uint8)
        payload[on_wire] = np.frombuffer(sample.record.tobytes(), np.uint8)[in_c]
        return _XCDR1 + payload.tobytes()

    def deserialize(data: bytes, **_: Any) -> Any:
        if data[:2] != _XCDR1[:2] or len(data) < 4 + end:
            return holding(None)
        packed = np.zeros(layout.itemsize, np.uint8)
        packed[in_c] = np.frombuffer(data, np.uint8, offset=4)[on_wire]
        return holding(packed.view(layout).reshape(()))

    kind.holding, kind.serialize, kind.deserialize = staticmethod(holding), serialize, staticmethod(deserialize)
    return kind


LowCmd, LowState = _carrying(LOW_CMD, "LowCmd_"), _carrying(LOW_STATE, "LowState_")


def _api(name: str, **fields: Any) -> Any:
    return make_idl_struct(name, f"unitree_api.msg.dds_.{name}", fields)


Identity = _api("RequestIdentity_", id=types.int64, api_id=types.int64)
Lease = _api("RequestLease_", id=types.int64)
CallPolicy = _api("RequestPolicy_", priority=types.int32, noreply=bool)
CallHeader = _api("RequestHeader_", identity=Identity, lease=Lease, policy=CallPolicy)
Call = _api("Request_", header=CallHeader, parameter=str, binary=types.sequence[_OCTET])
Status = _api("ResponseStatus_", code=types.int32)
ReplyHeader = _api("ResponseHeader_", identity=Identity, status=Status)
Reply = _api("Response_", header=ReplyHeader, data=str, binary=types.sequence[_OCTET])
CHECK_MODE, RELEASE, LIE_DOWN = 1001, 1003, 1005

HEAD, STOP_ANGLE, STOP_SPEED = (0xFE, 0xEF), 2.146e9, 16000.0
BUTTONS = ("R1", "L1", "Start", "Select", "R2", "L2", "F1", "F2", "A", "B", "X", "Y", "Up", "Right", "Down", "Left")
REMOTE = _layout("head:u2 buttons:u2 lx:f4 rx:f4 ry:f4 l2:f4 ly:f4 unused:u1:16")


def crc(packed: bytes) -> int:
    """CRC-32/MPEG-2 over little-endian words, by way of zlib's reflected one."""
    reflected = zlib.crc32(np.frombuffer(packed, "<u4").byteswap().tobytes().translate(_REVERSED))
    return int(f"{reflected ^ 0xFFFFFFFF:032b}"[::-1], 2)


def record_crc(record: Any) -> int:
    """Over the C layout with zeros in its gaps, which is not what goes on the wire."""
    return crc(record.tobytes()[:-4])
