#include "textflag.h"
#include "splat_amd64.h"

// COUNT adds the line ends among 32 bytes to DX.
#define COUNT(offset) \
	VMOVDQU   offset(SI), Y0;         \
	VPCMPEQB  (offset+1)(SI), Y4, Y1; \
	VPCMPEQB  Y0, Y5, Y2;             \
	VPCMPEQB  Y0, Y4, Y0;             \
	VPANDN    Y2, Y1, Y1;             \
	VPOR      Y0, Y1, Y0;             \
	VPMOVMSKB Y0, AX;                 \
	POPCNTL   AX, AX;                 \
	ADDQ      AX, DX

// The text is one block or more, and one byte that is not counted.
// func countLineEndsAVX2(text string) int
TEXT ·countLineEndsAVX2(SB), NOSPLIT, $0-24
	MOVQ text_base+0(FP), SI
	MOVQ text_len+8(FP), CX
	SHRQ $6, CX
	SPLAT($0x0A, X4, Y4)
	SPLAT($0x0D, X5, Y5)
	XORL DX, DX

block:
	COUNT(0)
	COUNT(32)
	ADDQ $64, SI
	DECQ CX
	JNE  block
	MOVQ DX, ret+16(FP)
	VZEROUPPER
	RET

// FAULTS sets some bit in Y15 if one of 32 bytes cannot follow the three before it. In turn:
//   - A byte continues a character just if one of those before it starts a character that long.
//   - NUL, C0, C1 and all above F4 never occur.
//   - After E0 comes A0 or more, and after ED less. After F0 comes 90 or more, and after F4 less.
//     The byte picks the one of each pair that must not precede it.
#define FAULTS(offset) \
	VMOVDQU   offset(SI), Y0;     \
	VMOVDQU   (offset-1)(SI), Y1; \
	VMOVDQU   (offset-2)(SI), Y2; \
	VMOVDQU   (offset-3)(SI), Y3; \
	VPSUBUSB  Y5, Y2, Y2;         \
	VPSUBUSB  Y6, Y3, Y3;         \
	VPOR      Y2, Y3, Y3;         \
	VPSUBUSB  Y4, Y1, Y2;         \
	VPOR      Y2, Y3, Y3;         \
	VPCMPEQB  Y14, Y3, Y3;        \
	VPCMPGTB  Y4, Y0, Y2;         \
	VPXOR     Y2, Y3, Y3;         \
	VPOR      Y3, Y15, Y15;       \
	                              \
	VPCMPEQB  Y14, Y0, Y2;        \
	VPOR      Y2, Y15, Y15;       \
	VPSUBUSB  Y7, Y0, Y2;         \
	VPOR      Y2, Y15, Y15;       \
	VPMAXUB   Y8, Y0, Y2;         \
	VPCMPEQB  Y8, Y2, Y2;         \
	VPSUBUSB  Y4, Y0, Y3;         \
	VPAND     Y2, Y3, Y2;         \
	VPOR      Y2, Y15, Y15;       \
	                              \
	VPSLLW    $2, Y0, Y3;         \
	VPBLENDVB Y3, Y10, Y9, Y2;    \
	VPCMPEQB  Y1, Y2, Y2;         \
	VPOR      Y2, Y15, Y15;       \
	VPSLLW    $3, Y0, Y2;         \
	VPOR      Y2, Y3, Y3;         \
	VPBLENDVB Y3, Y7, Y11, Y2;    \
	VPCMPEQB  Y1, Y2, Y2;         \
	VPOR      Y2, Y15, Y15

// It judges all but the first three bytes, of a text of two blocks or more.
// func isTextAVX2(text string) bool
TEXT ·isTextAVX2(SB), NOSPLIT, $0-17
	MOVQ  text_base+0(FP), SI
	MOVQ  text_len+8(FP), DI
	LEAQ  -64(SI)(DI*1), DI // the last block
	ADDQ  $3, SI
	SPLAT($0xBF, X4, Y4)
	SPLAT($0xDF, X5, Y5)
	SPLAT($0xEF, X6, Y6)
	SPLAT($0xF4, X7, Y7)
	SPLAT($0xC1, X8, Y8)
	SPLAT($0xE0, X9, Y9)
	SPLAT($0xED, X10, Y10)
	SPLAT($0xF0, X11, Y11)
	VPXOR Y14, Y14, Y14
	VPXOR Y15, Y15, Y15

block:
	// As signed bytes, ASCII but NUL is above zero.
	VMOVDQU   (SI), Y0
	VPMINSB   32(SI), Y0, Y0
	VPMINSB   -3(SI), Y0, Y0
	VPCMPGTB  Y14, Y0, Y0
	VPMOVMSKB Y0, AX
	INCL      AX
	JNE       notASCII

next:
	ADDQ $64, SI
	CMPQ SI, DI
	JLS  block

	// The last block may overlap the one before.
	LEAQ   64(DI), AX
	CMPQ   SI, AX
	MOVQ   DI, SI
	JNE    block
	VPTEST Y15, Y15
	SETEQ  ret+16(FP)
	VZEROUPPER
	RET

notASCII:
	FAULTS(0)
	FAULTS(32)
	JMP next
