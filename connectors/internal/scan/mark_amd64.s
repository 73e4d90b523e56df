#include "textflag.h"

// SPREAD fills a register with the byte in AX.
#define SPREAD(to) \
	IMULL  $0x01010101, AX \
	MOVQ   AX, to          \
	PSHUFD $0, to, to

// MARK turns 16 bytes of a block into 2 bytes of marks.
#define MARK(part) \
	MOVOU    (16*part)(SI), X0 \
	POR      X0, X12           \
	MOVO     X11, X1           \
	PMINUB   X0, X1            \
	PCMPEQB  X0, X1            \
	MOVO     X0, X2            \
	PCMPEQB  X8, X2            \
	MOVO     X0, X3            \
	PCMPEQB  X9, X3            \
	PCMPEQB  X10, X0           \
	POR      X2, X1            \
	POR      X3, X0            \
	POR      X1, X0            \
	PMOVMSKB X0, AX            \
	MOVW     AX, (2*part)(DI)

// func mark(marks, blocks []byte, a, b, c byte) (ascii bool)
TEXT ·mark(SB), NOSPLIT, $0-57
	MOVQ    marks_base+0(FP), DI
	MOVQ    blocks_base+24(FP), SI
	MOVQ    blocks_len+32(FP), CX
	MOVBLZX a+48(FP), AX
	SPREAD(X8)
	MOVBLZX b+49(FP), AX
	SPREAD(X9)
	MOVBLZX c+50(FP), AX
	SPREAD(X10)
	MOVL    $0x1f, AX // The last control character.
	SPREAD(X11)
	PXOR    X12, X12  // The union of all bytes.
	SHRQ    $6, CX
	JZ      done

block:
	MARK(0)
	MARK(1)
	MARK(2)
	MARK(3)
	ADDQ $64, SI
	ADDQ $8, DI
	DECQ CX
	JNZ  block

done:
	PMOVMSKB X12, AX
	TESTL    AX, AX
	SETEQ    ascii+56(FP)
	RET
