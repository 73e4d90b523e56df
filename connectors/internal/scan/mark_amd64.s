#include "textflag.h"

// MARK turns half a block into 4 bytes of marks.
#define MARK(half) \
	VMOVDQU   (32*half)(SI), Y0 \
	VPOR      Y0, Y12, Y12      \
	VPMINUB   Y0, Y11, Y1       \
	VPCMPEQB  Y0, Y1, Y1        \
	VPCMPEQB  Y0, Y8, Y2        \
	VPCMPEQB  Y0, Y9, Y3        \
	VPCMPEQB  Y0, Y10, Y0       \
	VPOR      Y2, Y1, Y1        \
	VPOR      Y3, Y0, Y0        \
	VPOR      Y1, Y0, Y0        \
	VPMOVMSKB Y0, AX            \
	MOVL      AX, (4*half)(DI)

// func markAVX2(marks, blocks []byte, a, b, c byte) (ascii bool)
TEXT ·markAVX2(SB), NOSPLIT, $0-57
	MOVQ         marks_base+0(FP), DI
	MOVQ         blocks_base+24(FP), SI
	MOVQ         blocks_len+32(FP), CX
	VPBROADCASTB a+48(FP), Y8
	VPBROADCASTB b+49(FP), Y9
	VPBROADCASTB c+50(FP), Y10
	MOVL         $0x1f, AX     // The last control character.
	VMOVD        AX, X11
	VPBROADCASTB X11, Y11
	VPXOR        Y12, Y12, Y12 // The union of all bytes.
	SHRQ         $6, CX
	JZ           done

block:
	MARK(0)
	MARK(1)
	ADDQ $64, SI
	ADDQ $8, DI
	DECQ CX
	JNZ  block

done:
	VPMOVMSKB Y12, AX
	VZEROUPPER
	TESTL     AX, AX
	SETEQ     ascii+56(FP)
	RET
