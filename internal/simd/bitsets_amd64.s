#include "textflag.h"

// CLASS stores the set of the bytes in Y0 and Y1 that equal those of sought.
#define CLASS(sought, offset) \
	VPCMPEQB  Y0, sought, Y2; \
	VPCMPEQB  Y1, sought, Y3; \
	VPMOVMSKB Y2, AX;         \
	VPMOVMSKB Y3, BX;         \
	MOVL      AX, offset(DI); \
	MOVL      BX, (offset+4)(DI)

// func classifyAVX2(classes []Classes, text string, sought *[4]byte)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-48
	MOVQ         classes_base+0(FP), DI
	MOVQ         classes_len+8(FP), CX
	MOVQ         text_base+24(FP), SI
	MOVQ         sought+40(FP), AX
	VPBROADCASTB 0(AX), Y4
	VPBROADCASTB 1(AX), Y5
	VPBROADCASTB 2(AX), Y6
	VPBROADCASTB 3(AX), Y7
	JMP          more

block:
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1
	CLASS(Y4, 0)
	CLASS(Y5, 8)
	CLASS(Y6, 16)
	CLASS(Y7, 24)
	ADDQ    $64, SI
	ADDQ    $32, DI

more:
	DECQ CX
	JGE  block
	VZEROUPPER
	RET

// EIGHT stores eight positions for one byte of a set, and keeps as many as that has members.
// So no branch depends on the set.
#define EIGHT(offset) \
	MOVBLZX   offset(SI), AX; \
	VPMOVZXBD (R8)(AX*8), Y2; \
	VPADDD    Y0, Y2, Y2;     \
	VMOVDQU   Y2, (DI)(DX*4); \
	POPCNTL   AX, AX;         \
	ADDQ      AX, DX;         \
	VPADDD    Y1, Y0, Y0

// func positionsAVX2(dst []uint32, sets []uint64, base uint32, ofByte *[256][8]uint8) int
TEXT ·positionsAVX2(SB), NOSPLIT, $0-72
	MOVQ         dst_base+0(FP), DI
	MOVQ         sets_base+24(FP), SI
	MOVQ         sets_len+32(FP), CX
	MOVQ         ofByte+56(FP), R8
	MOVL         base+48(FP), AX
	VMOVD        AX, X0
	VPBROADCASTD X0, Y0
	MOVL         $8, AX
	VMOVD        AX, X1
	VPBROADCASTD X1, Y1
	XORL         DX, DX
	JMP          more

set:
	EIGHT(0)
	EIGHT(1)
	EIGHT(2)
	EIGHT(3)
	EIGHT(4)
	EIGHT(5)
	EIGHT(6)
	EIGHT(7)
	ADDQ $8, SI

more:
	DECQ CX
	JGE  set
	MOVQ DX, ret+64(FP)
	VZEROUPPER
	RET
