#include "textflag.h"

// func findPair(s string, first, last byte, distance int) int
TEXT ·findPair(SB), NOSPLIT, $0-40
	MOVQ         s_base+0(FP), SI
	MOVQ         s_len+8(FP), CX
	VPBROADCASTB first+16(FP), Y8
	VPBROADCASTB last+17(FP), Y9
	MOVQ         distance+24(FP), DX
	LEAQ         (SI)(DX*1), DI
	SUBQ         DX, CX
	SUBQ         $32, CX // Where the last block starts. It overlaps the one before, so nothing past s is read.
	XORQ         BX, BX

block:
	VPCMPEQB  (SI)(BX*1), Y8, Y0
	VPCMPEQB  (DI)(BX*1), Y9, Y1
	VPAND     Y0, Y1, Y0
	VPMOVMSKB Y0, AX
	TESTL     AX, AX
	JNZ       found
	CMPQ      BX, CX
	JEQ       absent
	ADDQ      $32, BX
	CMPQ      BX, CX
	CMOVQGT   CX, BX
	JMP       block

found:
	BSFL AX, AX
	ADDQ BX, AX
	VZEROUPPER
	MOVQ AX, ret+32(FP)
	RET

absent:
	VZEROUPPER
	MOVQ $-1, ret+32(FP)
	RET
