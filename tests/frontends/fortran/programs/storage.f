C     Storage association, DATA, ENTRY and the jumps of FORTRAN 77.
      PROGRAM STORE
      IMPLICIT DOUBLE PRECISION (D), LOGICAL (Q)
      PARAMETER (N = 4, M = N*N/3, DHALF = 1/2 + 0.5D0)
      COMMON /BLK/ I1, D1, IV(3)
      COMMON NBLANK
      INTEGER A(2,3), B(6), T(20), U(2,2)
      CHARACTER*5 WORD, NAMED
      CHARACTER*1 LETTER(5)
      EQUIVALENCE (A, B), (WORD, LETTER), (IV(2), IALIAS)
      EXTERNAL ITWICE
      DATA ((A(I,J), J=1,3), I=1,2) /1, 2, 3, 3*7/, WORD /'abc'/
      DATA T /12*5, 8*9/, U /1, 2, 3, 4/
      ISQ(K) = K*K + M
      CALL SEE(M)
      CALL SEE(INT(DHALF*10))
      CALL SEE(B(3)*10 + B(4))
      CALL SEE(T(12)*10 + T(13) + 100*U(1,2))
      CALL SEE(ICHAR(LETTER(2)) + ICHAR(LETTER(5)))
      CALL SEE(IALIAS + I1 + NINT(D1))
      CALL SEE(ISQ(ISQ(2)))
      NBLANK = 8
      CALL BUMP
      CALL BUMP
      CALL ADDON(5)
      CALL SEE(IAPPLY(ITWICE, 21))
      CALL PICK(2, *10, *20)
      CALL SEE(1)
   10 CALL SEE(2)
   20 CALL SEE(3)
      K = 2
      GO TO (30, 40), K
   30 CALL SEE(4)
   40 IF (K - 2) 50, 60, 50
   50 CALL SEE(5)
   60 ASSIGN 80 TO JUMP
      GO TO JUMP
      CALL SEE(6)
   80 K = K + 3
      IF (K .LT. 12) GO TO 80
      CALL SEE(K)
      NSUM = 0
      DO 90 I = 1, 4
      DO 90 J = I, 4
      IF (J .EQ. 3) GO TO 90
      NSUM = NSUM + I*J
   90 CONTINUE
      CALL SEE(NSUM + 1000*I)
      CALL ADJUST(B, 3)
      WORD = NAMED(3)
      CALL SEE(INDEX(WORD, 'z'))
      CALL LENGTH(WORD(2:4), 7, 'hello' // WORD)
      Q = .NOT. (K .GT. 1) .EQV. .FALSE.
      IF (Q) CALL SEE(IFIRST(3) + ISECND(4))
      CALL SEE(ITWICE(%VAL(LOC(T(13)))) + ITWICE(%REF(K)))
      END

      BLOCK DATA
      DOUBLE PRECISION D
      COMMON /BLK/ I, D, IV(3)
      DATA I, D, IV /1, 2.6D0, 10, 20, 30/
      END

      SUBROUTINE BUMP
      COMMON NB
      SAVE KOUNT
      DATA KOUNT /0/
      KOUNT = KOUNT + 1
      CALL SEE(KOUNT + NB)
      RETURN
      ENTRY ADDON(K)
      KOUNT = KOUNT + K
      CALL SEE(KOUNT)
      END

      FUNCTION IFIRST(K)
      IFIRST = K + 100
      RETURN
      ENTRY ISECND(K)
      ISECND = K*1000
      END

      FUNCTION ITWICE(K)
      ITWICE = 2*K
      END

      FUNCTION IAPPLY(IFUN, K)
      IAPPLY = IFUN(K + 1)
      END

      SUBROUTINE PICK(K, *, *)
      RETURN K
      END

      SUBROUTINE ADJUST(IA, LD)
      DIMENSION IA(0:LD-1, *)
      LD0 = LD
      CALL SEE(IA(1, 2) + LD0)
      END

      CHARACTER*(*) FUNCTION NAMED(K)
      NAMED = ' '
      NAMED(K:K) = 'z'
      CALL SEE(LEN(NAMED))
      END

      SUBROUTINE LENGTH(S, K, T)
      CHARACTER*(*) S, T
      CALL SEE(100*LEN(S) + 1000*K + LEN(T))
      END
