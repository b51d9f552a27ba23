"""TensorFlow's message types, in a descriptor pool of our own.

The global pool is left alone because TensorFlow and TensorBoard define the same names there.
"""

from pathlib import Path
from typing import Any, TypeAlias

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

# The classes are made at run time, so a type checker cannot know their fields.
Message: TypeAlias = Any

POOL = descriptor_pool.DescriptorPool()
_SCHEMAS = Path(__file__).with_name("schemas.binpb").read_bytes()
for _file in descriptor_pb2.FileDescriptorSet.FromString(_SCHEMAS).file:
    POOL.Add(_file)


def _message(name: str) -> Any:
    return message_factory.GetMessageClass(POOL.FindMessageTypeByName(f"tensorflow.{name}"))


DataType = POOL.FindEnumTypeByName("tensorflow.DataType")

AssetFileDef = _message("AssetFileDef")
AttrValue = _message("AttrValue")
BundleEntryProto = _message("BundleEntryProto")
BundleHeaderProto = _message("BundleHeaderProto")
CheckpointState = _message("CheckpointState")
Event = _message("Event")
FunctionDef = _message("FunctionDef")
GraphDef = _message("GraphDef")
MetaGraphDef = _message("MetaGraphDef")
NodeDef = _message("NodeDef")
RemoteFusedGraphExecuteInfo = _message("RemoteFusedGraphExecuteInfo")
RunMetadata = _message("RunMetadata")
SavedModel = _message("SavedModel")
SavedTensorSlices = _message("SavedTensorSlices")
SaverDef = _message("SaverDef")
SignatureDef = _message("SignatureDef")
TensorProto = _message("TensorProto")
TensorShapeProto = _message("TensorShapeProto")
Tf2XlaConfig = _message("tf2xla.Config")
TrackableObjectGraph = _message("TrackableObjectGraph")
VariableDef = _message("VariableDef")


def copy(message: Message) -> Message:
    """Returns a copy of a message, with the fields that our schemas do not know."""
    result = type(message)()
    result.CopyFrom(message)
    return result
