// pcsc-lite's headers include each other by their bare names. This spares a compiler flag, which a library may not set.
#include <PCSC/pcsclite.h>
