#include "go_asm.h"
#include "textflag.h"
#include "splat_amd64.h"

// WEIGHTS fills x with four bytes.
#define WEIGHTS(bytes, x) \
	MOVL         bytes, AX; \
	VMOVD        AX, x;     \
	VPBROADCASTD x, x

// A number that is read takes no branch that depends on its sign, its length or its mark.
// func parseDecimalsAVX2(dst []Decimal, text string, spans []Span, mark byte, tables *decimalTables)
TEXT ·parseDecimalsAVX2(SB), NOSPLIT, $0-80
	MOVQ    dst_base+0(FP), DI
	MOVQ    text_base+24(FP), SI
	MOVQ    text_len+32(FP), R8
	SUBQ    $16, R8
	MOVQ    spans_base+40(FP), R9
	MOVQ    spans_len+48(FP), R10
	MOVQ    tables+72(FP), R11
	MOVBLZX mark+64(FP), BX
	XORL    $0x30, BX
	SPLAT(BX, X8, X8)
	SPLAT($0x30, X9, X9)
	SPLAT($0x76, X10, X10)
	WEIGHTS($0x010A010A, X11) // 10 and 1
	WEIGHTS($0x00010064, X12) // 100 and 1
	WEIGHTS($0x00012710, X13) // 10,000 and 1
	VPXOR   X14, X14, X14
	JMP     more

span:
	MOVL Span_From(R9), AX
	MOVL Span_To(R9), CX
	LEAQ -16(CX), DX
	CMPQ DX, R8
	JHI  decline
	SUBQ AX, CX
	LEAQ -1(CX), BX
	CMPQ BX, $16
	JCC  decline

	// R12 is 1 for a minus, CX counts the bytes after that, and X0 ends with their values as digits.
	XORL  R12, R12
	CMPB  (SI)(AX*1), $0x2D
	SETEQ R12
	SUBQ  R12, CX
	VPXOR (SI)(DX*1), X9, X0
	VPAND decimalTables_keep(R11)(CX*1), X0, X0

	// All must be digits but for one mark, whose index goes to AX. That is 16 if there is none.
	VPCMPEQB  X0, X8, X1
	VPADDUSB  X0, X10, X2
	VPCMPEQB  X0, X14, X3
	VPMOVMSKB X1, AX
	VPMOVMSKB X2, BX
	VPMOVMSKB X3, R13 // the zeros
	BLSIL     AX, AX
	CMPL      AX, BX
	JNE       decline
	ORL       $0x10000, AX
	TZCNTL    AX, AX

	// One digit comes before the mark, or more if the first is no zero.
	LEAL  -17(AX)(CX*1), BX
	SHLXL CX, R13, DX
	BTL   $16, DX
	SBBL  DX, DX
	NOTL  DX
	ANDL  $15, DX
	CMPL  BX, DX
	JHI   decline

	// BX becomes the form.
	MOVL    $15, BX
	XORL    DX, DX
	SUBL    AX, BX
	JEQ     decline
	CMOVLLT DX, BX
	SHRL    $15, R13
	LEAL    (R13)(BX*2), BX

	SHLL       $4, AX
	VPSHUFB    decimalTables_closeGap(R11)(AX*1), X0, X0
	VPMADDUBSW X11, X0, X0
	VPMADDWD   X12, X0, X0
	VPACKUSDW  X0, X0, X0
	VPMADDWD   X13, X0, X0
	VMOVQ      X0, AX
	MOVL       AX, DX
	SHRQ       $32, AX
	IMULQ      $100000000, DX
	ADDQ       DX, AX
	SUBQ       R12, AX // borrows for minus zero
	JCS        decline
	NEGQ       R12
	XORQ       R12, AX

store:
	MOVQ AX, Decimal_Coefficient(DI)
	MOVB BX, Decimal_Form(DI)
	ADDQ $Decimal__size, DI
	ADDQ $Span__size, R9

more:
	DECQ R10
	JGE  span
	RET

decline:
	XORL AX, AX
	MOVL $const_NoDecimal, BX
	JMP  store
