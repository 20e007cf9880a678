#include "textflag.h"

#define FILL(byte, x, y) \
	MOVL         byte, AX; \
	VMOVD        AX, x;    \
	VPBROADCASTB x, y

// DIGITS sets the bytes of y for the digits among those at an offset in the text.
#define DIGITS(offset, y) \
	VPADDB   offset(SI), Y8, y; \
	VPCMPGTB y, Y9, y

// KEEP appends to dst those of the low eight bytes of x that are in the low byte of set, and drops that.
#define KEEP(x, set, dst) \
	MOVBLZX set, AX;           \
	VPSHUFB (R8)(AX*8), x, X6; \
	VMOVQ   X6, (dst);         \
	POPCNTL AX, AX;            \
	ADDQ    AX, dst;           \
	SHRL    $8, set

// COMPRESS appends to dst the bytes of y that are in set. x is the low half of y.
#define COMPRESS(x, y, set, dst) \
	VEXTRACTI128 $1, y, X5; \
	KEEP(x, set, dst);      \
	VPSRLDQ      $8, x, x;  \
	KEEP(x, set, dst);      \
	KEEP(X5, set, dst);     \
	VPSRLDQ      $8, X5, x; \
	KEEP(x, set, dst)

// func separateAVX2(template, numbers, text []byte, follows bool, shuffles *[257]uint64) (templateBytes, numberBytes int)
TEXT ·separateAVX2(SB), NOSPLIT, $0-104
	MOVQ    template_base+0(FP), DI
	ADDQ    template_len+8(FP), DI
	MOVQ    numbers_base+24(FP), R9
	ADDQ    numbers_len+32(FP), R9
	MOVQ    text_base+48(FP), SI
	MOVQ    text_len+56(FP), R10
	ADDQ    SI, R10
	MOVBLZX follows+72(FP), R11
	MOVQ    shuffles+80(FP), R8

	// Comparisons are signed, so the digits are moved to the ten lowest values.
	FILL($0x50, X8, Y8)
	FILL($0x8A, X9, Y9)
	FILL($0x2C, X10, Y10)
	FILL($15, X11, Y11)
	FILL($0x30, X12, Y12)
	JMP more

vector:
	VMOVDQU (SI), Y0
	DIGITS(0, Y1)
	DIGITS(-1, Y2)
	DIGITS(1, Y3)

	// Y4 has the code of each byte, and Y2 is set for those in numbers.
	VPSUBB    Y10, Y0, Y4
	VPMINUB   Y11, Y4, Y4
	VPAND     Y2, Y3, Y2
	VPCMPEQB  Y11, Y4, Y3
	VPANDN    Y2, Y3, Y2
	VPOR      Y1, Y2, Y2
	VPANDN    Y11, Y2, Y3
	VPOR      Y3, Y4, Y4
	VPBLENDVB Y1, Y12, Y0, Y0

	// DX is the set of the bytes in numbers, and BX of the bytes that follow those.
	VPMOVMSKB Y2, DX
	LEAL      (R11)(DX*2), BX
	MOVL      DX, R11
	SHRL      $31, R11
	MOVL      DX, CX
	ANDL      BX, CX
	NOTL      CX
	ORL       BX, DX
	COMPRESS(X0, Y0, CX, DI)
	COMPRESS(X4, Y4, DX, R9)
	ADDQ      $32, SI

more:
	CMPQ SI, R10
	JB   vector
	SUBQ template_base+0(FP), DI
	MOVQ DI, templateBytes+88(FP)
	SUBQ numbers_base+24(FP), R9
	MOVQ R9, numberBytes+96(FP)
	VZEROUPPER
	RET
