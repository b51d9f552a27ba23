"""What kind of thing each op is, listed by name. Analyses and rewrites decide by these sets.

An op's name proves nothing, so no pattern stands in for a list. Whether an op is stateful is part
of its signature, which comes from TensorFlow.
"""


def _ops(names: str) -> frozenset[str]:
    return frozenset(names.split())


# Inputs.
PLACEHOLDER_OPS = _ops("Placeholder PlaceholderV2 PlaceholderWithDefault")
DEQUEUE_OPS = _ops("""
    QueueDequeue QueueDequeueMany QueueDequeueManyV2 QueueDequeueUpTo QueueDequeueUpToV2
    QueueDequeueV2
""")
ITERATOR_READ_OPS = _ops("IteratorGetNext IteratorGetNextAsOptional IteratorGetNextSync")
INPUT_OPS = PLACEHOLDER_OPS | DEQUEUE_OPS | ITERATOR_READ_OPS | {"_Arg"}
ENQUEUE_OPS = _ops("QueueEnqueue QueueEnqueueV2 QueueEnqueueMany QueueEnqueueManyV2")
QUEUE_CONTROL_OPS = _ops("""
    QueueClose QueueCloseV2 QueueIsClosed QueueIsClosedV2 QueueSize QueueSizeV2
""")

# Constants and variables.
CONSTANT_OPS = _ops("Const HostConst")
REFERENCE_VARIABLE_OPS = _ops("Variable VariableV2")
VARIABLE_OPS = REFERENCE_VARIABLE_OPS | {"VarHandleOp"}
IDENTITY_OPS = _ops("Identity IdentityN")
READ_OPS = _ops("Identity ReadVariableOp")
ASSIGN_OPS = _ops("Assign AssignVariableOp")
OPTIMIZER_OPS = _ops("""
    ApplyAdaMax ApplyAdadelta ApplyAdagrad ApplyAdagradDA ApplyAdagradV2 ApplyAdam ApplyAddSign
    ApplyCenteredRMSProp ApplyFtrl ApplyFtrlV2 ApplyGradientDescent ApplyMomentum ApplyPowerSign
    ApplyProximalAdagrad ApplyProximalGradientDescent ApplyRMSProp ResourceApplyAdaMax
    ResourceApplyAdadelta ResourceApplyAdagrad ResourceApplyAdagradDA ResourceApplyAdagradV2
    ResourceApplyAdam ResourceApplyAdamWithAmsgrad ResourceApplyAddSign
    ResourceApplyCenteredRMSProp ResourceApplyFtrl ResourceApplyFtrlV2
    ResourceApplyGradientDescent ResourceApplyKerasMomentum ResourceApplyMomentum
    ResourceApplyPowerSign ResourceApplyProximalAdagrad ResourceApplyProximalGradientDescent
    ResourceApplyRMSProp ResourceSparseApplyAdadelta ResourceSparseApplyAdagrad
    ResourceSparseApplyAdagradDA ResourceSparseApplyAdagradV2 ResourceSparseApplyCenteredRMSProp
    ResourceSparseApplyFtrl ResourceSparseApplyFtrlV2 ResourceSparseApplyKerasMomentum
    ResourceSparseApplyMomentum ResourceSparseApplyProximalAdagrad
    ResourceSparseApplyProximalGradientDescent ResourceSparseApplyRMSProp SparseApplyAdadelta
    SparseApplyAdagrad SparseApplyAdagradDA SparseApplyAdagradV2 SparseApplyCenteredRMSProp
    SparseApplyFtrl SparseApplyFtrlV2 SparseApplyMomentum SparseApplyProximalAdagrad
    SparseApplyProximalGradientDescent SparseApplyRMSProp
""")
_PARTIAL_UPDATE_OPS = _ops("""
    AssignAdd AssignAddVariableOp AssignSub AssignSubVariableOp AssignVariableXlaConcatND
    ResourceScatterAdd ResourceScatterDiv ResourceScatterMax ResourceScatterMin ResourceScatterMul
    ResourceScatterNdAdd ResourceScatterNdMax ResourceScatterNdMin ResourceScatterNdSub
    ResourceScatterNdUpdate ResourceScatterSub ResourceScatterUpdate ResourceStridedSliceAssign
    ScatterAdd ScatterDiv ScatterMax ScatterMin ScatterMul ScatterNdAdd ScatterNdMax ScatterNdMin
    ScatterNdSub ScatterNdUpdate ScatterSub ScatterUpdate StridedSliceAssign
""")
VARIABLE_UPDATE_OPS = ASSIGN_OPS | OPTIMIZER_OPS | _PARTIAL_UPDATE_OPS

# Lookup tables.
MUTABLE_TABLE_OPS = _ops("""
    AnonymousMutableDenseHashTable AnonymousMutableHashTable AnonymousMutableHashTableOfTensors
    MutableDenseHashTable MutableDenseHashTableV2 MutableHashTable MutableHashTableOfTensors
    MutableHashTableOfTensorsV2 MutableHashTableV2
""")
STATIC_TABLE_OPS = _ops("AnonymousHashTable HashTable HashTableV2")
TABLE_OPS = MUTABLE_TABLE_OPS | STATIC_TABLE_OPS
ANONYMOUS_TABLE_OPS = frozenset(op for op in TABLE_OPS if op.startswith("Anonymous"))
TABLE_IMPORT_OPS = _ops("LookupTableImport LookupTableImportV2")
_INITIALIZE_TABLE_OPS = _ops("""
    InitializeTable InitializeTableFromDataset InitializeTableFromTextFile
    InitializeTableFromTextFileV2 InitializeTableV2
""")
TABLE_FILLING_OPS = TABLE_IMPORT_OPS | _INITIALIZE_TABLE_OPS
TABLE_READ_OPS = _ops("""
    LookupTableExport LookupTableExportV2 LookupTableFind LookupTableFindV2 LookupTableSize
    LookupTableSizeV2
""")
# Stateful ops that change nothing, so that running them matters only if their results are read.
STATE_READING_OPS = (VARIABLE_OPS | TABLE_OPS | TABLE_READ_OPS) | _ops("""
    DisableCopyOnRead ReadVariableOp ResourceGather ResourceGatherNd VarIsInitializedOp
    VariableShape
""")

# The machinery around a model.
RESTORE_OPS = _ops("Restore RestoreSlice RestoreV2")
SAVE_OPS = _ops("Save SaveSlices SaveV2 MergeV2Checkpoints ShardedFilename ShardedFilespec")
INITIALIZER_OPS = TABLE_FILLING_OPS | _ops("IsVariableInitialized VarIsInitializedOp MakeIterator")
SUMMARY_OPS = _ops("""
    AudioSummary AudioSummaryV2 BoostedTreesMakeStatsSummary CloseSummaryWriter
    CreateSummaryFileWriter DebugNumericSummary DebugNumericSummaryV2
    ExperimentalStatsAggregatorSummary FlushSummaryWriter HistogramSummary ImageSummary
    MergeSummary ScalarSummary StatsAggregatorSetSummaryWriter StatsAggregatorSummary
    SummaryWriter TensorSummary TensorSummaryV2 WriteAudioSummary WriteGraphSummary
    WriteHistogramSummary WriteImageSummary WriteRawProtoSummary WriteScalarSummary WriteSummary
""")
SOFTMAX_LOSS_OPS = _ops("SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits")

# Control flow in TF1, which is made of nodes.
ENTER_OPS = _ops("Enter RefEnter")
EXIT_OPS = _ops("Exit RefExit")
SWITCH_OPS = _ops("Switch RefSwitch _SwitchN")
MERGE_OPS = _ops("Merge RefMerge")
# A loop feeds its own start through these.
BACK_EDGE_OPS = _ops("NextIteration RefNextIteration")
CONTROL_FLOW_OPS = ENTER_OPS | EXIT_OPS | SWITCH_OPS | MERGE_OPS | BACK_EDGE_OPS | {"LoopCond"}
# These pass a reference variable on. Without its `Ref`, each name is that of the op for values.
REFERENCE_PASSING_OPS = _ops("""
    RefEnter RefExit RefIdentity RefMerge RefNextIteration RefSelect RefSwitch
""")

# Control flow in TF2 and in TensorFlow Lite, which is made of functions.
CALL_OPS = _ops("PartitionedCall StatefulPartitionedCall")
LOOP_OPS = _ops("While StatelessWhile WHILE STABLEHLO_WHILE")
BRANCH_OPS = _ops("If StatelessIf Case StatelessCase IF CALL_ONCE STABLEHLO_CASE")

# These make, fill or read a list of tensors: a TensorArray in TF1, and a TensorList in TF2.
LIST_OPS = _ops("""
    EmptyTensorList TensorArray TensorArrayClose TensorArrayCloseV2 TensorArrayCloseV3
    TensorArrayConcat TensorArrayConcatV2 TensorArrayConcatV3 TensorArrayGather TensorArrayGatherV2
    TensorArrayGatherV3 TensorArrayGrad TensorArrayGradV2 TensorArrayGradV3 TensorArrayGradWithShape
    TensorArrayPack TensorArrayRead TensorArrayReadV2 TensorArrayReadV3 TensorArrayScatter
    TensorArrayScatterV2 TensorArrayScatterV3 TensorArraySize TensorArraySizeV2 TensorArraySizeV3
    TensorArraySplit TensorArraySplitV2 TensorArraySplitV3 TensorArrayUnpack TensorArrayV2
    TensorArrayV3 TensorArrayWrite TensorArrayWriteV2 TensorArrayWriteV3 TensorListConcat
    TensorListConcatLists TensorListConcatV2 TensorListElementShape TensorListFromTensor
    TensorListGather TensorListGetItem TensorListLength TensorListPopBack TensorListPushBack
    TensorListPushBackBatch TensorListReserve TensorListResize TensorListScatter
    TensorListScatterIntoExistingList TensorListScatterV2 TensorListSetItem TensorListSplit
    TensorListStack
""")

# These report what they read, and give no result.
REPORTING_OPS = _ops("Assert PrintV2")
# The values of the floats that these read can decide the shapes of their results.
SIZED_BY_FLOATS_OPS = _ops("""
    BoostedTreesMakeQuantileSummaries BoostedTreesSparseCalculateBestFeatureSplit
    CTCBeamSearchDecoder CTCGreedyDecoder DenseCountSparseOutput GenerateBoundingBoxProposals
    ListDiff NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4
    NonMaxSuppressionV5 NonMaxSuppressionWithOverlaps PyFuncStateless RaggedCountSparseOutput
    RaggedRange Range SparseAdd SparseCountSparseOutput Unique UniqueV2 UniqueWithCounts
    UniqueWithCountsV2 Where
""")

# These read a tensor's shape and none of its values.
MEASURING_OPS = _ops("""
    Shape ShapeN Size Rank ZerosLike OnesLike TensorArraySizeV3 TensorListLength SHAPE RANK
    ZEROS_LIKE
""")

# These give an array that is there already, or a view of it.
ALIASING_OPS = (READ_OPS | CONTROL_FLOW_OPS) | _ops("""
    BroadcastTo CheckNumerics EnsureShape ExpandDims IdentityN PlaceholderWithDefault
    PreventGradient Reshape Snapshot Squeeze StopGradient
""")

# The order of their inputs makes no difference to numbers.
COMMUTATIVE_OPS = _ops("""
    Add AddN AddV2 BitwiseAnd BitwiseOr BitwiseXor Equal LogicalAnd LogicalOr Maximum Minimum Mul
    NotEqual SquaredDifference
""")
# These broadcast their two inputs against each other, and work on each pair of elements.
BROADCASTING_OPS = (COMMUTATIVE_OPS - {"AddN"}) | _ops("""
    Atan2 Div DivNoNan FloorDiv FloorMod Greater GreaterEqual LeftShift Less LessEqual Mod MulNoNan
    Pow RealDiv RightShift Sub TruncateDiv TruncateMod Xdivy Xlog1py Xlogy
""")
# Their second input is one axis or a list of axes.
REDUCTION_OPS = _ops("All Any EuclideanNorm Max Mean Min Prod Sum")
# One op under two names.
ADD_OPS = _ops("Add AddV2")

# Layers.
FUSED_BATCH_NORM_OPS = _ops("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
BATCH_NORM_OPS = FUSED_BATCH_NORM_OPS | {"BatchNormWithGlobalNormalization"}
FAKE_QUANT_OPS = _ops("FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars")
LITE_RECURRENT_OPS = _ops("""
    BIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_RNN LSTM RNN SVDF
    UNIDIRECTIONAL_SEQUENCE_LSTM UNIDIRECTIONAL_SEQUENCE_RNN
""")
LITE_LAYER_OPS = LITE_RECURRENT_OPS | _ops("""
    BATCH_MATMUL CONV_2D CONV_3D CONV_3D_TRANSPOSE DEPTHWISE_CONV_2D FULLY_CONNECTED
    STABLEHLO_CONVOLUTION STABLEHLO_DOT_GENERAL TRANSPOSE_CONV
""")
# Convolutions, matrix products, recurrent cells and embedding lookups: the ops that apply weights.
LAYER_OPS = LITE_LAYER_OPS | _ops("""
    BatchMatMul BatchMatMulV2 BatchMatMulV3 BlockLSTM BlockLSTMV2 Conv Conv2D Conv2DBackpropInput
    Conv2DBackpropInputV2 Conv3D Conv3DBackpropInput Conv3DBackpropInputV2 CudnnRNN
    CudnnRNNBackprop CudnnRNNBackpropV2 CudnnRNNBackpropV3 CudnnRNNCanonicalToParams
    CudnnRNNCanonicalToParamsV2 CudnnRNNParamsSize CudnnRNNParamsToCanonical
    CudnnRNNParamsToCanonicalV2 CudnnRNNV2 CudnnRNNV3 DepthwiseConv2dNative
    DepthwiseConv2dNativeBackpropInput Dilation2D Einsum FusedPadConv2D FusedResizeAndPadConv2D
    GRUBlockCell LSTMBlockCell MatMul QuantizedConv2D QuantizedConv2DAndRelu
    QuantizedConv2DAndReluAndRequantize QuantizedConv2DAndRequantize QuantizedConv2DPerChannel
    QuantizedConv2DWithBias QuantizedConv2DWithBiasAndRelu
    QuantizedConv2DWithBiasAndReluAndRequantize QuantizedConv2DWithBiasAndRequantize
    QuantizedConv2DWithBiasSignedSumAndReluAndRequantize QuantizedConv2DWithBiasSumAndRelu
    QuantizedConv2DWithBiasSumAndReluAndRequantize QuantizedDepthwiseConv2D
    QuantizedDepthwiseConv2DWithBias QuantizedDepthwiseConv2DWithBiasAndRelu
    QuantizedDepthwiseConv2DWithBiasAndReluAndRequantize QuantizedMatMul QuantizedMatMulWithBias
    QuantizedMatMulWithBiasAndDequantize QuantizedMatMulWithBiasAndRelu
    QuantizedMatMulWithBiasAndReluAndRequantize QuantizedMatMulWithBiasAndRequantize
    ResourceGather SparseMatMul SparseMatrixMatMul SparseMatrixSparseMatMul
    SparseTensorDenseMatMul TridiagonalMatMul XlaEinsum _FusedConv2D _FusedConv3D
    _FusedDepthwiseConv2dNative _FusedMatMul _FusedQuantizedConv2D _FusedQuantizedDepthwiseConv2D
    _MklBatchMatMul _MklBatchMatMulV2 _MklConv2D _MklConv2DBackpropFilterWithBias
    _MklConv2DBackpropInput _MklConv2DWithBias _MklConv3D _MklConv3DBackpropInputV2
    _MklDepthwiseConv2dNative _MklDepthwiseConv2dNativeBackpropInput _MklFusedBatchMatMulV2
    _MklFusedConv2D _MklFusedDepthwiseConv2dNative _MklFusedMatMul _MklMatMul _MklNativeConv2D
    _MklNativeConv2DBackpropFilterWithBias _MklNativeConv2DBackpropInput _MklNativeConv2DWithBias
    _MklNativeConv3D _MklNativeConv3DBackpropInputV2 _MklNativeDepthwiseConv2dNative
    _MklNativeDepthwiseConv2dNativeBackpropInput _MklNativeFusedConv2D _MklNativeFusedConv3D
    _MklNativeFusedDepthwiseConv2dNative _MklNativeFusedMatMul _MklNativePadWithConv2D
    _MklNativePadWithFusedConv2D _MklNativeSparseMatrixMatMul _MklPadWithConv2D
    _MklPadWithFusedConv2D _MklQuantizedConv2D _MklQuantizedConv2DAndRelu
    _MklQuantizedConv2DAndReluAndRequantize _MklQuantizedConv2DAndRequantize
    _MklQuantizedConv2DPerChannel _MklQuantizedConv2DWithBias _MklQuantizedConv2DWithBiasAndRelu
    _MklQuantizedConv2DWithBiasAndReluAndRequantize _MklQuantizedConv2DWithBiasAndRequantize
    _MklQuantizedConv2DWithBiasSignedSumAndReluAndRequantize _MklQuantizedConv2DWithBiasSumAndRelu
    _MklQuantizedConv2DWithBiasSumAndReluAndRequantize _MklQuantizedDepthwiseConv2D
    _MklQuantizedDepthwiseConv2DWithBias _MklQuantizedDepthwiseConv2DWithBiasAndRelu
    _MklQuantizedDepthwiseConv2DWithBiasAndReluAndRequantize _MklQuantizedMatMulWithBias
    _MklQuantizedMatMulWithBiasAndDequantize _MklQuantizedMatMulWithBiasAndRelu
    _MklQuantizedMatMulWithBiasAndReluAndRequantize _MklQuantizedMatMulWithBiasAndRequantize
    _QuantizedMatMul __MklDummyConv2DBackpropFilterWithBias __MklDummyConv2DWithBias
    __MklDummyPadWithConv2D __MklDummyPadWithFusedConv2D
""")


def synonyms(op: str) -> frozenset[str]:
    """Returns every name of an op, its own included."""
    return ADD_OPS if op in ADD_OPS else frozenset([op])
