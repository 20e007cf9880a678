#include "go_asm.h"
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

// The first vector gives each byte the byte of a set that has its bit, and the second picks that bit.
DATA spread<>+0(SB)/8, $0x0000000000000000
DATA spread<>+8(SB)/8, $0x0101010101010101
DATA spread<>+16(SB)/8, $0x0202020202020202
DATA spread<>+24(SB)/8, $0x0303030303030303
DATA spread<>+32(SB)/8, $0x8040201008040201
DATA spread<>+40(SB)/8, $0x8040201008040201
DATA spread<>+48(SB)/8, $0x8040201008040201
DATA spread<>+56(SB)/8, $0x8040201008040201
GLOBL spread<>(SB), RODATA|NOPTR, $64

// func separateAVX2(s *separated, text []byte, kept *prefix, shuffles *[257]uint64)
TEXT ·separateAVX2(SB), NOSPLIT, $0-48
	MOVQ         s+0(FP), BX
	MOVQ         separated_template(BX), DI
	ADDQ         (separated_template+8)(BX), DI
	MOVQ         separated_numbers(BX), R9
	ADDQ         (separated_numbers+8)(BX), R9
	MOVBLZX      separated_follows(BX), R11
	VPBROADCASTB separated_placeholder(BX), Y12
	MOVQ         text_base+8(FP), SI
	MOVQ         text_len+16(FP), R10
	ADDQ         SI, R10
	MOVQ         shuffles+40(FP), R8

	// R12 has a bit for each byte of the prefix, and R13 for each of a vector that is in one.
	MOVQ         kept+32(FP), BX
	VPBROADCASTB (prefix_anchor+0)(BX), Y7
	VPBROADCASTB (prefix_anchor+1)(BX), Y13
	VPBROADCASTB (prefix_anchor+2)(BX), Y14
	VPBROADCASTB (prefix_anchor+3)(BX), Y15
	MOVQ         prefix_length(BX), CX
	MOVL         $1, R12
	SHLQ         CX, R12
	DECQ         R12
	XORL         R13, R13

	// Comparisons are signed, so the digits are moved to the ten lowest values.
	FILL($0x50, X8, Y8)
	FILL($0x8A, X9, Y9)
	FILL($const_firstCharacter, X10, Y10)
	FILL($15, X11, Y11)
	JMP more

vector:
	VMOVDQU (SI), Y0

	// Anchors that overlap add up to some other set, which is as valid as any.
	VPCMPEQB  Y0, Y7, Y1
	VPCMPEQB  1(SI), Y13, Y2
	VPCMPEQB  2(SI), Y14, Y3
	VPCMPEQB  3(SI), Y15, Y4
	VPAND     Y1, Y2, Y1
	VPAND     Y3, Y4, Y3
	VPAND     Y1, Y3, Y1
	VPMOVMSKB Y1, AX
	IMULQ     R12, AX
	SHRQ      $32, R13
	ORQ       AX, R13

	// Y5 is set for the bytes that are in a prefix.
	VMOVD        R13, X5
	VPBROADCASTD X5, Y5
	VPSHUFB      spread<>+0(SB), Y5, Y5
	VPAND        spread<>+32(SB), Y5, Y5
	VPCMPEQB     spread<>+32(SB), Y5, Y5

	// Y4 has the code of each byte, and Y2 is set for those in numbers.
	DIGITS(0, Y1)
	DIGITS(-1, Y2)
	DIGITS(1, Y3)
	VPSUBB    Y10, Y0, Y4
	VPMINUB   Y11, Y4, Y4
	VPAND     Y2, Y3, Y2
	VPCMPEQB  Y11, Y4, Y3
	VPANDN    Y2, Y3, Y2
	VPOR      Y1, Y2, Y2
	VPANDN    Y2, Y5, Y2
	VPANDN    Y11, Y2, Y3
	VPOR      Y3, Y4, Y4
	VPBLENDVB Y2, Y12, Y0, Y0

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
	MOVQ s+0(FP), BX
	SUBQ separated_template(BX), DI
	MOVQ DI, (separated_template+8)(BX)
	SUBQ separated_numbers(BX), R9
	MOVQ R9, (separated_numbers+8)(BX)
	MOVB R11, separated_follows(BX)
	VZEROUPPER
	RET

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
