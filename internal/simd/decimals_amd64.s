#include "go_asm.h"
#include "textflag.h"
#include "splat_amd64.h"

#define FOUR_TIMES(name, value) \
	DATA  name+0(SB)/8, value;  \
	DATA  name+8(SB)/8, value;  \
	DATA  name+16(SB)/8, value; \
	DATA  name+24(SB)/8, value; \
	GLOBL name(SB), RODATA|NOPTR, $32

FOUR_TIMES(sixteens<>, $16)
FOUR_TIMES(hundredMillions<>, $100000000)

// FILL fills the register y, whose lower half is x, with four bytes.
#define FILL(bytes, x, y) \
	MOVL         bytes, AX; \
	VMOVD        AX, x;     \
	VPBROADCASTD x, y

// BEFORE sets at to 16 bytes before the end of a span, if those are in the text.
#define BEFORE(span, at) \
	MOVL (span*Span__size+Span_To)(R9), at; \
	SUBQ $16, at;                           \
	CMPQ at, R8;                            \
	JHI  wrongGuess

// DIGITS turns each half of y into a number's digits, and sets a high bit in Y4 if that is not as
// guessed. Y3 has the number's size in each byte.
#define DIGITS(y) \
	VPCMPGTB Y15, Y3, Y2; \
	VPCMPEQB Y7, Y3, Y3;  \
	VPXOR    Y5, y, y;    \
	VPAND    Y2, y, y;    \
	VPCMPEQB Y14, y, Y2;  \
	VPAND    Y2, Y3, Y3;  \
	VPADDUSB Y6, y, Y2;   \
	VPOR     Y2, Y3, Y3;  \
	VPOR     Y3, Y4, Y4

// It reads four numbers at once on the guess that they have no minus, and as many places as the one before.
// Others are read singly, with no branch that depends on their sign, length or mark.
// R10 counts the spans that are left, down to R14 while they are read singly. R15 is the guess.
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
	SPLAT(BX, X8, Y8)
	SPLAT($0x30, X9, Y9)
	FILL($0x010A010A, X11, Y11) // 10 and 1
	FILL($0x00010064, X12, Y12) // 100 and 1
	FILL($0x00012710, X13, Y13) // 10,000 and 1
	VPXOR          Y14, Y14, Y14
	VBROADCASTI128 decimalTables_after(R11), Y15
	LEAQ           -1(R10), R14
	TESTQ          R10, R10
	JNE            span
	JMP            done

guess:
	ANDL           $(const_NoDecimal-2), BX
	IMULQ          $(guess__size/2), BX
	LEAQ           decimalTables_guesses(R11)(BX*1), R15
	VBROADCASTI128 guess_isMark(R15), Y5
	VPAND          Y8, Y5, Y5
	VPXOR          Y9, Y5, Y5
	VBROADCASTI128 guess_excess(R15), Y6
	VBROADCASTI128 guess_firstIn(R15), Y7

four:
	CMPQ        R10, $4
	JLT         rest
	BEFORE(0, AX)
	BEFORE(1, BX)
	BEFORE(2, CX)
	BEFORE(3, DX)
	VMOVDQU     (SI)(AX*1), X0
	VMOVDQU     (SI)(BX*1), X1
	VINSERTI128 $1, (SI)(CX*1), Y0, Y0
	VINSERTI128 $1, (SI)(DX*1), Y1, Y1

	// Y10 has the four sizes, and Y4 starts with those that are too small or too large.
	VMOVDQU      (R9), Y2
	VPSRLQ       $32, Y2, Y10
	VPBLENDD     $0xAA, Y14, Y2, Y2
	VPSUBQ       Y2, Y10, Y10
	VPBROADCASTQ guess_leastBytes(R15), Y4
	VPCMPGTQ     Y10, Y4, Y4
	VPCMPGTQ     sixteens<>(SB), Y10, Y2
	VPOR         Y2, Y4, Y4
	VPSHUFB      Y14, Y10, Y3
	DIGITS(Y0)
	VPSRLDQ      $8, Y10, Y3
	VPSHUFB      Y14, Y3, Y3
	DIGITS(Y1)
	VPMOVMSKB    Y4, AX
	TESTL        AX, AX
	JNE          wrongGuess

	// Y4 becomes the forms, by the last digits.
	VPUNPCKHQDQ  Y1, Y0, Y4
	VPCMPEQB     Y14, Y4, Y4
	VPSRLQ       $63, Y4, Y4
	VPBROADCASTQ guess_form(R15), Y2
	VPOR         Y2, Y4, Y4

	VBROADCASTI128 guess_closeGap(R15), Y2
	VPSHUFB        Y2, Y0, Y0
	VPSHUFB        Y2, Y1, Y1
	VPMADDUBSW     Y11, Y0, Y0
	VPMADDUBSW     Y11, Y1, Y1
	VPMADDWD       Y12, Y0, Y0
	VPMADDWD       Y12, Y1, Y1
	VPACKUSDW      Y1, Y0, Y0
	VPMADDWD       Y13, Y0, Y0
	VPSRLQ         $32, Y0, Y1
	VPMULUDQ       hundredMillions<>(SB), Y0, Y0
	VPADDQ         Y1, Y0, Y0

	VPUNPCKHQDQ  Y4, Y0, Y1
	VPUNPCKLQDQ  Y4, Y0, Y0
	VMOVDQU      X0, (0*Decimal__size)(DI)
	VMOVDQU      X1, (1*Decimal__size)(DI)
	VEXTRACTI128 $1, Y0, (2*Decimal__size)(DI)
	VEXTRACTI128 $1, Y1, (3*Decimal__size)(DI)
	ADDQ         $(4*Decimal__size), DI
	ADDQ         $(4*Span__size), R9
	SUBQ         $4, R10
	JMP          four

rest:
	TESTQ R10, R10
	JEQ   done

wrongGuess:
	// So many are read singly that a column of mixed forms loses little by the guesses.
	XORL    AX, AX
	MOVQ    R10, R14
	SUBQ    $8, R14
	CMOVQLT AX, R14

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
	VPADDUSB  (decimalTables_guesses+guess_excess)(R11), X0, X2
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
	DECQ R10
	CMPQ R10, R14
	JGT  span
	JMP  guess

done:
	VZEROUPPER
	RET

decline:
	XORL AX, AX
	MOVL $const_NoDecimal, BX
	JMP  store
