#include "go_asm.h"
#include "textflag.h"

#define FILL(byte, z) \
	MOVL         byte, AX; \
	VPBROADCASTB AX, z

// BELOW puts in set the bytes at an offset in the text that are less than count above first.
#define BELOW(offset, first, count, set) \
	VMOVDQU8 offset(SI), Z1;    \
	VPSUBB   first, Z1, Z1;     \
	VPCMPUB  $1, count, Z1, K1; \
	KMOVQ    K1, set

// COMPRESS appends to dst the bytes of z that are in set, and overwrites both.
#define COMPRESS(z, set, dst) \
	KMOVQ         set, K1;  \
	VPCOMPRESSB.Z z, K1, z; \
	VMOVDQU8      z, (dst); \
	POPCNTQ       set, set; \
	ADDQ          set, dst

// func separateAVX512(s *separated, text []byte, kept *prefix)
TEXT ·separateAVX512(SB), NOSPLIT, $0-40
	MOVQ         s+0(FP), BX
	MOVQ         separated_template(BX), DI
	ADDQ         (separated_template+8)(BX), DI
	MOVQ         separated_numbers(BX), R9
	ADDQ         (separated_numbers+8)(BX), R9
	MOVBLZX      separated_follows(BX), R11
	VPBROADCASTB separated_placeholder(BX), Z12
	MOVQ         text_base+8(FP), SI
	MOVQ         text_len+16(FP), R10
	ADDQ         SI, R10

	// R12 has a bit for each byte of the prefix, and R13 for each that reaches into the next vector.
	MOVQ         kept+32(FP), BX
	VPBROADCASTB (prefix_anchor+0)(BX), Z4
	VPBROADCASTB (prefix_anchor+1)(BX), Z5
	VPBROADCASTB (prefix_anchor+2)(BX), Z6
	VPBROADCASTB (prefix_anchor+3)(BX), Z7
	MOVQ         prefix_length(BX), CX
	MOVL         $1, R12
	SHLQ         CX, R12
	DECQ         R12
	XORL         R13, R13

	FILL($0x30, Z8)
	FILL($10, Z9)
	FILL($const_firstCharacter, Z10)
	FILL($15, Z11)
	JMP more

vector:
	// R8 is the set of the bytes in a prefix.
	VMOVDQU8 (SI), Z0
	VPCMPEQB Z0, Z4, K1
	VPCMPEQB 1(SI), Z5, K1, K1
	VPCMPEQB 2(SI), Z6, K1, K1
	VPCMPEQB 3(SI), Z7, K1, K1
	KMOVQ    K1, AX
	MULQ     R12
	ORQ      R13, AX
	MOVQ     AX, R8
	MOVQ     DX, R13

	// DX is the set of the bytes in numbers, and BX of the bytes that follow those.
	BELOW(-1, Z8, Z9, DX)
	BELOW(1, Z8, Z9, AX)
	ANDQ  AX, DX
	BELOW(0, Z8, Z9, AX)
	ORQ   AX, DX
	BELOW(0, Z10, Z11, AX)
	ANDQ  AX, DX
	NOTQ  R8
	ANDQ  R8, DX
	LEAQ  (R11)(DX*2), BX
	MOVQ  DX, R11
	SHRQ  $63, R11

	KMOVQ     DX, K1
	VPBLENDMB Z12, Z0, K1, Z0
	VPBLENDMB Z1, Z11, K1, Z1
	MOVQ      DX, CX
	ANDQ      BX, CX
	NOTQ      CX
	ORQ       BX, DX
	COMPRESS(Z0, CX, DI)
	COMPRESS(Z1, DX, R9)
	ADDQ      $64, SI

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

// Each byte of this vector is its own index.
DATA indexes<>+0(SB)/8, $0x0706050403020100
DATA indexes<>+8(SB)/8, $0x0F0E0D0C0B0A0908
DATA indexes<>+16(SB)/8, $0x1716151413121110
DATA indexes<>+24(SB)/8, $0x1F1E1D1C1B1A1918
DATA indexes<>+32(SB)/8, $0x2726252423222120
DATA indexes<>+40(SB)/8, $0x2F2E2D2C2B2A2928
DATA indexes<>+48(SB)/8, $0x3736353433323130
DATA indexes<>+56(SB)/8, $0x3F3E3D3C3B3A3938
GLOBL indexes<>(SB), RODATA|NOPTR, $64

// func findAVX512(positions []uint32, text []byte, sought byte, base uint32) int
TEXT ·findAVX512(SB), NOSPLIT, $0-64
	MOVQ         positions_base+0(FP), DI
	MOVQ         text_base+24(FP), SI
	MOVQ         text_len+32(FP), R10
	ADDQ         SI, R10
	MOVBLZX      sought+48(FP), AX
	VPBROADCASTB AX, Z4
	MOVL         base+52(FP), AX
	VPBROADCASTD AX, Z5
	MOVL         $64, AX
	VPBROADCASTD AX, Z6
	VMOVDQU8     indexes<>(SB), Z7
	XORL         DX, DX
	JMP          more

vector:
	VPCMPEQB      (SI), Z4, K1
	VPCOMPRESSB.Z Z7, K1, Z0
	KMOVQ         K1, AX
	POPCNTQ       AX, AX
	ADDQ          DX, AX

sixteen:
	VPMOVZXBD X0, Z1
	VPADDD    Z5, Z1, Z1
	VMOVDQU32 Z1, (DI)(DX*4)
	VALIGND   $4, Z0, Z0, Z0
	ADDQ      $16, DX
	CMPQ      DX, AX
	JB        sixteen
	MOVQ      AX, DX
	VPADDD    Z6, Z5, Z5
	ADDQ      $64, SI

more:
	CMPQ SI, R10
	JB   vector
	MOVQ DX, ret+56(FP)
	VZEROUPPER
	RET
