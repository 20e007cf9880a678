// SPLAT fills the register y, whose lower half is x, with a byte. It overwrites AX.
#define SPLAT(byte, x, y) \
	MOVL         byte, AX; \
	VMOVD        AX, x;    \
	VPBROADCASTB x, y
