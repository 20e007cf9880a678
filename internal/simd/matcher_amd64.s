#include "go_asm.h"
#include "textflag.h"
#include "splat_amd64.h"

// STOPS sets Y2 to the quotes, backslashes and control characters among 32 bytes. With two bits
// flipped, the first and the last are the lowest signed bytes.
#define STOPS(bytes) \
	VPXOR    bytes, Y10, Y2; \
	VPCMPEQB bytes, Y9, Y3;  \
	VPCMPGTB Y2, Y11, Y2;    \
	VPOR     Y3, Y2, Y2

// KEEP notes the span from DX to end, for the step at BX.
#define KEEP(end) \
	MOVL step_cell(R9)(BX*1), R15; \
	MOVL DX, Span_From(R10)(R15*1); \
	MOVL end, Span_To(R10)(R15*1);  \
	MOVL BX, Mark_Step(R11);       \
	MOVL end, Mark_To(R11);        \
	ADDQ R13, R11

// ADVANCE goes on to the next state. Where the span has the step's usual width, that need not wait for the search.
#define ADVANCE \
	KEEP(CX);                       \
	MOVQ  CX, DI;                   \
	MOVL  step_width(R9)(BX*1), AX; \
	TESTL AX, AX;                   \
	JEQ   advanced;                 \
	LEAQ  (DX)(AX*1), DI;           \
	CMPQ  DI, CX;                   \
	JNE   varies;                   \
	MOVL  step_next(R9)(BX*1), BX;  \
	JMP   state

// HEX gives the step up unless a byte is a hex digit.
#define HEX(offset) \
	MOVBLZX offset(SI)(CX*1), AX;      \
	TESTB   $const_isHex, (R15)(AX*1); \
	JEQ     other

// SI is the text, DI the place in it, and R8 the last place that is outside the margin.
// R9 is the steps, and BX the current one's name. R10 is the record's first cell.
// R11 is the next mark, R12 the end of the trail, and R13 the size of a mark if they are kept.
// R14 counts the records. While a step is tried, its span goes from DX to CX.
// func matchAVX2(m *Matcher, text string, limit int)
TEXT ·matchAVX2(SB), NOSPLIT, $0-32
	SPLAT($0x22, X8, Y8)
	SPLAT($0x5C, X9, Y9)
	SPLAT($0x82, X10, Y10)
	SPLAT($0xA1, X11, Y11)
	SPLAT($0x50, X12, Y12)
	SPLAT($0x89, X13, Y13)
	MOVQ    m+0(FP), AX
	MOVQ    text_base+8(FP), SI
	MOVQ    text_len+16(FP), R8
	SUBQ    $const_MarginBytes, R8
	MOVQ    Matcher_steps(AX), R9
	MOVQ    Matcher_records(AX), R14
	MOVQ    Matcher_cells(AX), R10
	LEAQ    (R10)(R14*8), R10
	MOVL    (Matcher_starts+start_at)(AX)(R14*8), DI
	MOVL    (Matcher_starts+start_mark)(AX)(R14*8), CX
	MOVQ    Matcher_trail(AX), R11
	MOVQ    (Matcher_trail+8)(AX), DX
	LEAQ    (R11)(DX*8), R12
	LEAQ    (R11)(CX*8), R11
	XORL    R13, R13
	MOVL    $Mark__size, CX
	CMPQ    DX, $1
	CMOVQHI CX, R13

record:
	XORL BX, BX
	CMPQ R14, limit+24(FP)
	JGE  done

	PCALIGN $64

state:
	CMPQ    DI, R8
	JGT     done
	CMPQ    R11, R12
	JCC     done
	VMOVDQU (SI)(DI*1), Y0

try:
	VPCMPEQB  step_literal(R9)(BX*1), Y0, Y1
	VPMOVMSKB Y1, AX
	ANDNL     step_mask(R9)(BX*1), AX, AX
	JNE       other
	MOVL      step_lead(R9)(BX*1), DX
	ADDQ      DI, DX
	CMPB      step_kind(R9)(BX*1), $const_Bare
	JCC       notText

	// The next step waits only for the first quote. That nothing comes before it is left to a branch.
	VMOVDQU   1(SI)(DX*1), Y1
	VPCMPEQB  Y1, Y8, Y4
	VPMOVMSKB Y4, CX
	STOPS(Y1)
	VPMOVMSKB Y2, AX
	BLSIL     AX, AX
	TESTL     AX, CX
	JEQ       longText
	TZCNTL    CX, CX
	LEAQ      1(DX)(CX*1), CX
	ADVANCE

notText:
	JNE     notBare
	MOVBLZX (SI)(DX*1), R15
	CMPL    R15, $0x39
	JHI     word

	// AX is the bytes that are no digits, but for a minus, and R15 is 1 for that.
	VPADDB    (SI)(DX*1), Y12, Y1
	VPCMPGTB  Y13, Y1, Y1
	VPMOVMSKB Y1, AX
	CMPL      R15, $0x2D
	SETEQ     R15
	XORL      R15, AX
	TZCNTL    AX, CX
	ADDQ      DX, CX

	// There is one digit, or more if the first is no zero.
	LEAQ 1(DX)(R15*1), R15
	CMPQ CX, R15
	JCS  other
	CMPB -1(SI)(R15*1), $0x30
	CMOVQNE CX, R15
	CMPQ CX, R15
	JNE  other

	CMPB   (SI)(CX*1), $0x2E
	JNE    exponent
	LEAQ   1(CX), R15
	BLSRL  AX, AX
	TZCNTL AX, CX
	ADDQ   DX, CX
	CMPQ   CX, R15
	JLS    other

exponent:
	MOVBLZX (SI)(CX*1), AX
	ORL     $0x20, AX
	CMPL    AX, $0x65
	JEQ     hasExponent

fits:
	ADVANCE

varies:
	MOVL $0, step_width(R9)(BX*1)
	MOVQ CX, DI

advanced:
	MOVL step_next(R9)(BX*1), BX
	JMP  state

notBare:
	CMPB step_kind(R9)(BX*1), $const_End
	LEAQ 1(DX), CX
	JCS  fits
	JHI  done
	MOVQ CX, DI
	KEEP(CX)
	INCQ R14
	ADDQ $Span__size, R10
	MOVQ m+0(FP), AX
	MOVQ R11, CX
	SUBQ Matcher_trail(AX), CX
	SHRQ $3, CX
	MOVL DI, (Matcher_starts+start_at)(AX)(R14*8)
	MOVL CX, (Matcher_starts+start_mark)(AX)(R14*8)
	JMP  record

other:
	MOVL  step_other(R9)(BX*1), BX
	TESTL BX, BX
	JNE   try

done:
	MOVQ m+0(FP), AX
	MOVQ R14, Matcher_records(AX)
	VZEROUPPER
	RET

word:
	// No branch depends on which word it is. Each is known by its last four letters.
	MOVL    $0x65757274, AX // true
	MOVL    $0x6C6C756E, CX // null
	CMPL    R15, $0x6E
	CMOVLEQ CX, AX
	MOVL    $0x65736C61, CX // alse
	CMPL    R15, $0x66
	CMOVLEQ CX, AX
	SETEQ   R15
	LEAQ    4(DX)(R15*1), CX
	CMPL    AX, -4(SI)(CX*1)
	JEQ     fits
	JMP     other

hasExponent:
	MOVBLZX 1(SI)(CX*1), AX
	SUBL    $0x2B, AX
	TESTL   $~2, AX // a plus or a minus
	JNE     exponentDigits
	INCQ    CX

exponentDigits:
	MOVBLZX 1(SI)(CX*1), AX
	SUBL    $0x30, AX
	CMPL    AX, $10
	JCC     other
	MOVBLZX 2(SI)(CX*1), AX
	SUBL    $0x30, AX
	CMPL    AX, $10
	ADCQ    $2, CX
	JMP     fits

longText:
	// The high half of DX says that there were escapes.
	LEAQ 1(DX), CX

search:
	CMPQ      CX, R8
	JGT       other
	VMOVDQU   (SI)(CX*1), Y1
	STOPS(Y1)
	VPMOVMSKB Y2, AX
	TESTL     AX, AX
	JNE       stop
	ADDQ      $32, CX
	JMP       search

stop:
	TZCNTL  AX, AX
	ADDQ    AX, CX
	CMPB    (SI)(CX*1), $0x22
	JEQ     closed
	CMPB    (SI)(CX*1), $0x5C
	JNE     other
	BTSQ    $63, DX
	ADDQ    $2, CX
	LEAQ    ·escapeClasses(SB), R15
	MOVBLZX -1(SI)(CX*1), AX
	TESTB   $const_isEscape, (R15)(AX*1)
	JNE     search
	CMPL    AX, $0x75
	JNE     other
	HEX(0)
	HEX(1)
	HEX(2)
	HEX(3)
	ADDQ    $4, CX
	JMP     search

closed:
	MOVQ CX, DI
	MOVQ DX, AX
	SHRQ $32, AX
	ORL  AX, CX
	KEEP(CX)
	MOVL step_next(R9)(BX*1), BX
	JMP  state
