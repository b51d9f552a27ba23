
[

Einsum-0/0Const*
dtype0*9
value0B." YÁû=ÁÆ¹0@z6A]ÁZIY@šÀÇB7Á