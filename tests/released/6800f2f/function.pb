
5
x_constConst*
dtype0*
valueB:
5
y_constConst*
dtype0*
valueB:
(
	func_call	test_funcx_consty_constU
S
"
	test_func
a
b
add
add_0Addab*
T0"
add	add_0:z:0"†