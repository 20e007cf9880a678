#include "textflag.h"

// COPY appends the bytes of src from at to the position that ends has next, and moves at past that.
#define COPY(src, at, ends, again) \
	MOVL (ends)(CX*4), AX;  \
	SUBQ at, DI;            \
again:                      \
	VMOVDQU (src)(at*1), Y0; \
	VMOVDQU Y0, (DI)(at*1); \
	ADDQ $32, at;           \
	CMPQ at, AX;            \
	JB   again;             \
	ADDQ AX, DI;            \
	LEAQ 1(AX), at

// func mergeAVX2(text, template, numbers []byte, placeholders, terminators []uint32)
TEXT ·mergeAVX2(SB), NOSPLIT, $0-120
	MOVQ text_base+0(FP), DI
	MOVQ template_base+24(FP), SI
	MOVQ numbers_base+48(FP), R8
	MOVQ placeholders_base+72(FP), R9
	MOVQ placeholders_len+80(FP), R10
	MOVQ terminators_base+96(FP), R11
	XORL BX, BX
	XORL DX, DX
	XORL CX, CX
	JMP  more

number:
	COPY(SI, BX, R9, moreTemplate)
	COPY(R8, DX, R11, moreNumber)
	INCQ CX

more:
	CMPQ CX, R10
	JB   number
	VZEROUPPER
	RET
